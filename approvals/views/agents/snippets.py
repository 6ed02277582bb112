"""How to connect a runtime as one agent: a snippet for each way, filled in with this server and its tools."""

import json
import shlex

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals.formats.codec import Json
from approvals.views.access import Visit, staff
from approvals.views.agents.examples import curl, example_call
from approvals.views.agents.holders import Holder

Steps = list[tuple[str, str]]
HOSTS = ("claude-code", "codex", "gemini-cli", "cursor", "copilot-cli")


@staff
def connect(request: Visit, name: str) -> HttpResponse:
    holder = Holder.of_page(request, "agent", name)
    ways = _ways(holder)
    chosen = way if (way := request.GET.get("with", "")) in ways else "http"
    labels = [(key, label) for key, (label, _steps) in ways.items()]
    return render(
        request, "agents/connect.html", {"holder": holder, "ways": labels, "chosen": chosen, "steps": ways[chosen][1]}
    )


def first_call(holder: Holder, key: str = "$TOOLCONTROL_KEY") -> str:
    example = example_call(holder.policy, holder.agent)
    return example.curl(key) if example else curl({"tool": "source__tool", "arguments": {}}, key)


def _ways(holder: Holder) -> dict[str, tuple[str, Steps]]:
    url, source = settings.BASE_URL, min(holder.agent.sources, default="app")
    export = (
        _("Give the runtime this server's address and one of this agent's keys."),
        (f"export TOOLCONTROL_URL={url} TOOLCONTROL_KEY=tc_…"),
    )

    def install(extra: str = "") -> tuple[str, str]:
        return _("Install the client from a checkout of Toolcontrol."), f'pip install "./client{extra}"'

    def adapter(module: str, name: str, use: str) -> Steps:
        code = f"from toolcontrol_client import Client\nfrom toolcontrol_client.{module} import {name}\n\n{use}"
        told = _("It hides the tools that this agent may not see, and asks before each call.")
        return [install(f"[{module.replace('_', '-')}]"), export, (told, code)]

    gateway = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": "Bearer tc_…"}}
    bridge = {"command": "toolcontrol-client", "args": ["bridge", "--url", url], "env": {"TOOLCONTROL_KEY": "tc_…"}}
    listing = f'curl "{url}/api/v1/tools?format=openai" \\\n  -H "Authorization: Bearer $TOOLCONTROL_KEY"'
    guarded = (
        f'from toolcontrol_client import Client\n\nclient = Client()\n\n\n@client.guard("{source}")\n'
        "def your_tool(sku: str, units: int) -> str: ..."
    )
    owner = shlex.quote(holder.agent.spec.owner or "you@example.com")
    host = next((name for name in HOSTS if name in holder.agent.sources), HOSTS[0])
    middleware = f'[Toolcontrol(Client(), "{source}")]'
    return {
        "http": (
            "HTTP",
            [
                export,
                (
                    _("List the tools to give the model. Other formats: mcp, openai-responses, anthropic, gemini."),
                    listing,
                ),
                (
                    _("Ask before each call. Run it only on allow, with the arguments in the answer."),
                    first_call(holder),
                ),
            ],
        ),
        "mcp": (
            "MCP",
            [(_("Point any MCP client at the gateway. It offers the tools of connected sources."), _servers(gateway))],
        ),
        "desktop": (
            _("Desktop host"),
            [install(), (_("For a host that only starts local commands, such as Claude Desktop."), _servers(bridge))],
        ),
        "python": ("Python", [install(), export, (_("Each call now asks, waits, runs once and reports."), guarded)]),
        "openai-agents": (
            "OpenAI Agents",
            adapter(
                "openai_agents", "guard", f'agent = Agent(name="assistant", tools=guard(Client(), "{source}", tools))'
            ),
        ),
        "langchain": (
            "LangChain",
            adapter("langchain", "Toolcontrol", f"agent = create_agent(model, tools, middleware={middleware})"),
        ),
        "pydantic-ai": (
            "Pydantic AI",
            adapter("pydantic_ai", "Toolcontrol", f"agent = Agent(model, tools=tools, capabilities={middleware})"),
        ),
        "claude-code": (
            _("Coding agent"),
            [
                install(),
                (
                    _("Print the ready policy for its built-in tools, and upload it under Settings, Policy file."),
                    f"toolcontrol-client hook-policy --host {host} --approver {owner} > policy.yaml",
                ),
                (
                    _("Install the hook, with a key of the agent that this policy names."),
                    f"TOOLCONTROL_KEY=tc_… toolcontrol-client hook-install --host {host} --url {url}",
                ),
                (
                    _("Check the set-up. The hosts are %(hosts)s.") % {"hosts": ", ".join(HOSTS)},
                    f"toolcontrol-client hook-check --host {host}",
                ),
            ],
        ),
    }


def _servers(entry: Json) -> str:
    return json.dumps({"mcpServers": {"toolcontrol": entry}}, indent=2, ensure_ascii=False)
