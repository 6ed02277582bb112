"""What the policies that `hook-policy` prints allow, and what they ask about."""

import subprocess

import pytest
from toolcontrol_client.hooks import HOST_NAMES
from toolcontrol_client.ready_policy import ready_policy

from approvals.engine.decide import decide
from approvals.engine.verdicts import ToolCall
from approvals.insights.proposing import guards
from approvals.policy import applying, files
from tests.actors import TESTER
from tests.client.conftest import COMMAND
from tests.company import LEAD

HOME, PROJECT = "/home/ana", "/home/ana/shop"
CONTEXT = {"cwd": PROJECT, "project": PROJECT}
EDIT = {"old_string": "a", "new_string": "b"}


class Host:
    def __init__(self, name="claude-code", project=None):
        applied = applying.apply(
            TESTER, [files.read_policy("policy.yaml", ready_policy([LEAD], name, project).encode())]
        )
        assert applied.warnings == []
        self.name, self.policy = name, applied.after

    def verdict(self, tool, arguments, context=CONTEXT):
        return decide(self.policy, self.policy.agents[self.name], ToolCall(tool, arguments, self.name, context))

    def others(self, expected, calls, **more):
        return [call for call in calls if self.verdict(*call, **more).decision != expected]


@pytest.fixture
def claude(empty):
    return Host()


def bash(*commands):
    return [("Bash", {"command": command}) for command in commands]


def patch(*lines):
    return "apply_patch", {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


def test_the_command_pins_a_project_only_when_told_to(tmp_path):
    for options, project in (([], None), (["--project", "."], str(tmp_path.resolve()))):
        printed = subprocess.check_output([COMMAND, "hook-policy", "--approver", LEAD, *options], cwd=tmp_path)
        assert printed.decode() == ready_policy([LEAD], project=project)


@pytest.mark.parametrize("name", HOST_NAMES)
def test_a_tool_that_a_host_has_added_asks(empty, name):
    assert Host(name).verdict("NewTool", {}).decision == "pending"


def test_ordinary_work_is_allowed(claude):
    calls = [
        ("Read", {"file_path": f"{PROJECT}/.env.example"}),
        ("Read", {"file_path": f"{PROJECT}/.claude/settings.json"}),
        ("Read", {"file_path": f"{HOME}/.claude/projects/-shop/1f/tool-results/a.txt"}),
        ("Edit", {"file_path": f"{PROJECT}/.github/ci.yml", **EDIT}),
        ("Edit", {"file_path": f"{PROJECT}/.claude/worktrees/fix/app/[id]/page.tsx", **EDIT}),
        ("Write", {"file_path": f"{HOME}/.claude/plans/plan.md", "content": ""}),
        ("Write", {"file_path": f"{HOME}/.claude/projects/-shop/memory/MEMORY.md", "content": ""}),
        ("NotebookEdit", {"notebook_path": f"{PROJECT}/a.ipynb", "new_source": ""}),
        ("Grep", {"pattern": "TODO", "glob": "*.json", "-n": True}),
        ("Glob", {"pattern": "**/*.{py,md}", "path": f"{PROJECT}/src"}),
        ("Monitor", {"command": "tail -f server.log"}),
        ("ExitWorktree", {"action": "keep"}),
        *((tool, {}) for tool in ("Agent", "ListAgents", "SendMessage", "ReportFindings", "StructuredOutput")),
        *((tool, {}) for tool in ("ScheduleWakeup", "Workflow", "TaskOutput", "ListMcpResourcesTool", "TodoWrite")),
        *bash(
            "git log --oneline | head -5",
            "cd src && grep -rn discount . 2>/dev/null | wc -l",
            "find . -name '*.py' -not -path './.venv/*'",
            'for f in src/*.py; do wc -l "$f"; done',
            "mkdir -p docs && echo x > docs/a.md",
            "git add -A && git commit -m \"$(cat <<'EOF'\nStop reading .env; rm is gone\nEOF\n)\"",
            "timeout 5 env CI=1 git diff --stat",
            'ls; echo "exit: $? ${PIPESTATUS[0]}"; [ $? -eq 0 ]',
            "gh pr view 12 --json title",
            "cat ~/.claude/plans/plan.md",
        ),
    ]
    assert claude.others("allow", calls) == []


def test_the_rest_is_asked_about(claude):
    calls = [
        ("Read", {"file_path": f"{PROJECT}/../other/app.py"}),
        ("Read", {"file_path": f"{PROJECT}/.env.local"}),
        ("Read", {"file_path": f"{HOME}/.claude/.credentials.json"}),
        ("Edit", {"file_path": f"{PROJECT}/.claude/settings.json", **EDIT}),
        ("Edit", {"file_path": f"{PROJECT}/.claude/worktrees/fix/.claude/settings.json", **EDIT}),
        ("Edit", {"file_path": f"{PROJECT}/.claude/worktrees/../settings.json", **EDIT}),
        ("Write", {"file_path": f"{HOME}/.claude/settings.json", "content": ""}),
        ("Write", {"file_path": f"{HOME}/.claude/skills/a/SKILL.md", "content": ""}),
        ("Write", {"file_path": f"{PROJECT}/.git/hooks/pre-commit", "content": ""}),
        ("Grep", {"pattern": "KEY", "path": "/home"}),
        ("Grep", {"pattern": "KEY", "glob": ".env*"}),
        ("Glob", {"pattern": "/home/**"}),
        ("Glob", {"pattern": "../*"}),
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}),
        ("Monitor", {"ws": {"url": "wss://example.com"}}),
        ("Agent", {"isolation": "remote"}),
        ("Skill", {"skill": "tidy"}),
        ("ExitWorktree", {"action": "remove"}),
        ("WebFetch", {"url": "https://example.com", "prompt": "Read"}),
        *bash(
            *["git status; git push", "echo $(git push)", "ls | xargs rm", "find . -delete", "git reset --hard"],
            *[
                "cat .env",
                "cat .e*",
                "cat .e$!nv",
                "cat .e$(git merge-base a b)nv",
                "cp a .mcp.json $!",
                "cat id_ed$((25519))",
                "cat *",
                "head < .env",
                "cd config; cat ../.env",
                "cp .env notes.txt",
            ],
            *["git show HEAD:.env", "f=.env; cat $f", "cat .e'n'v", "cat .{env,x}", "grep -r API_KEY .", "env"],
            *["cat ~/.ssh/id_rsa", "cat $HOME/.aws/credentials", "cat ~/.toolcontrol-key", "echo $GITHUB_TOKEN"],
            *["echo x > .claude/settings.json", "cd .claude && tee settings.json", "sed -i s/a/b/ .mcp.json"],
            *["mv a .git/hooks/pre-commit", "cp -r template/. .claude", "git diff --output=../a", "sort -o /tmp/a b"],
            *["echo x > /tmp/a", "echo x >> ~/.bashrc", "cd .. && touch a", "cd /etc; ls", "git -C ../other commit"],
            *["cd $(dirname $PWD) && touch a", "cat $(cat list)", "echo a > /dev/tcp/example.com/80"],
            *["npm test", "python -c 1", "./run.sh", "bash -c ls", "eval ls", "curl https://example.com", "ls ("],
        ),
    ]
    assert claude.others("pending", calls) == []


def test_one_policy_serves_every_checkout_and_a_pinned_one_only_its_own(empty):
    elsewhere, calls = {"cwd": "/srv/b", "project": "/srv/b"}, [*bash("touch a"), ("Read", {"file_path": "/srv/b/a"})]
    assert Host().others("allow", calls, context=elsewhere) == []
    assert Host().others("pending", calls, context={}) == []
    assert Host(project=PROJECT).others("pending", calls, context=elsewhere) == []
    assert Host(project="/srv/b").others("allow", calls, context={"cwd": "/srv/b"}) == []


def test_the_message_names_the_part(claude):
    said = {command: str(claude.verdict("Bash", {"command": command}).notes[0]) for command in MESSAGES}
    assert said == MESSAGES


MESSAGES = {
    "ls && git push origin": '"git push origin" counts as: send.',
    "ls | frobnicate": '"frobnicate" is not a known command, so it counts as every action.',
    "ls; cat .env": f'"cat .env" touches "{PROJECT}/.env", and a rule protects files of that name.',
}


def test_a_patch_meets_the_same_rules(empty):
    codex = Host("codex")
    assert (
        codex.others("allow", [patch("*** Add File: a.py", "+*** x", "*** Update File: b.py", "*** Move to: c")]) == []
    )
    asked = [
        patch("*** Delete File: a.py"),
        patch("*** Add File: a.py", "+x", "  *** Add File: ../b.py"),
        patch("*** Update File: a.py", "*** Move to: .codex/hooks.json"),
        patch("*** Update File: .env\r"),
        patch("*** Add File: a.py", "*** Environment ID: other"),
        patch(),
    ]
    assert codex.others("pending", asked) == []


def test_a_proposal_protects_the_same_files(claude):
    rules = claude.policy.agents["claude-code"].access("claude-code", "Bash").rules
    named = [rule.spec.stated()["not_named"] for rule in rules if "not_named" in rule.test_keys]
    assert named == [guards.SECRET_FILES, guards.PROTECTED_FILES]
