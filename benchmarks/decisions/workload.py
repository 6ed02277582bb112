"""The policy and the mix of calls that every engine gets."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Call:
    agent: str
    tool: str
    path: str
    allowed: bool


class Workload:
    """Each agent may use its own four fifths of the tools, on paths under its own folder."""

    def __init__(self, agents: int, tools: int) -> None:
        random = Random(1)
        self.tools = [f"tool_{number}" for number in range(tools)]
        self.denied = {f"agent-{number}": random.sample(self.tools, tools // 5) for number in range(agents)}

    def folder(self, agent: str) -> str:
        return f"/srv/data/{agent}"

    def permitted(self, agent: str) -> list[str]:
        denied = set(self.denied[agent])
        return [tool for tool in self.tools if tool not in denied]

    def calls(self, count: int, agents: list[str] | None = None) -> list[Call]:
        """Eight in ten are allowed, one names a denied tool and one leaves its folder. No two are identical."""
        random, agents, calls = Random(2), agents or list(self.denied), []
        for number in range(count):
            agent, kind = random.choice(agents), random.randrange(20)
            tool, path = random.choice(self.tools), f"{self.folder(agent)}/reports/{number}.md"
            while tool in self.denied[agent]:
                tool = random.choice(self.tools)
            if kind < 2:
                tool = random.choice(self.denied[agent])
            elif kind < 4:
                path = f"/etc/{number}" if kind == 2 else f"{self.folder(agent)}/../{number}"
            calls.append(Call(agent, tool, path, kind >= 4))
        return calls
