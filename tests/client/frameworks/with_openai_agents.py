import asyncio

from agents import Agent, RunConfig, Runner, RunState, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from toolcontrol_client import openai_agents

from tests.client.frameworks import common

CONFIG = RunConfig(tracing_disabled=True, tool_not_found_behavior="return_error_to_model")


class App(common.App):
    tool_options = {}

    def tools(self):
        return [function_tool(function, **self.tool_options) for function in self.functions()]

    def write_definitions(self, path):
        openai_agents.write_definitions(path, self.tools())

    def start(self, calls):
        asked = [function_call(name, text, call_id=id) for id, name, text in common.numbered(calls)]
        agent = self._agent([asked] if asked else [])
        return asyncio.run(self._run(agent, "Go."))

    def resume(self, approve=False):
        async def resume(agent):
            state = await RunState.from_string(agent, (self.folder / "state").read_text())
            await openai_agents.release(state)
            for interruption in state.get_interruptions() if approve else []:
                state.approve(interruption)
            return await self._run(agent, state)

        return asyncio.run(resume(self._agent([])))

    def _agent(self, steps):
        tools = openai_agents.guard(self.client, self.source, self.tools(), **self.options)
        return Agent(name="sales", model=ScriptedModel([*steps, [assistant_message("Done.")]]), tools=tools)

    async def _run(self, agent, input):
        result = await Runner.run(agent, input, run_config=CONFIG)
        if agent.model.calls:
            self.seen = [tool.name for tool in agent.model.first_call.tools]
        if result.interruptions:
            (self.folder / "state").write_text(result.to_state().to_string())
        results = {item["call_id"]: item["output"] for item in result.to_input_list() if "output" in item}
        return common.Ending(results, [item.call_id for item in result.interruptions])
