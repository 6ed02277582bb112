import asyncio
import json

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from toolcontrol_client.pydantic_ai import Toolcontrol, write_definitions

from tests.client.frameworks import common


class App(common.App):
    def write_definitions(self, path):
        write_definitions(path, self.functions())

    def start(self, calls):
        asked = [ToolCallPart(name, text, id) for id, name, text in common.numbered(calls)]
        return self._run([asked] if asked else [], user_prompt="Go.")

    def resume(self, approve=False):
        """This framework resumes only with an answer for each call, so the answer is always yes."""
        history = ModelMessagesTypeAdapter.validate_json((self.folder / "messages").read_bytes())
        approvals = dict.fromkeys(json.loads((self.folder / "paused").read_text()), True)
        return self._run([], message_history=history, deferred_tool_results=DeferredToolResults(approvals=approvals))

    def _run(self, steps, **input):
        def model(messages, info):
            self.seen = [tool.name for tool in info.function_tools]
            return ModelResponse(steps.pop() if steps else [TextPart("Done.")])

        agent = Agent(
            FunctionModel(model),
            tools=self.functions(),
            output_type=[str, DeferredToolRequests],
            capabilities=[Toolcontrol(self.client, self.source, **self.options)],
        )
        result = asyncio.run(agent.run(**input))
        paused = [call.tool_call_id for call in getattr(result.output, "approvals", [])]
        (self.folder / "messages").write_bytes(result.all_messages_json())
        (self.folder / "paused").write_text(json.dumps(paused))
        parts = [part for message in result.all_messages() if message.kind == "request" for part in message.parts]
        results = {part.tool_call_id: str(part.content) for part in parts if hasattr(part, "tool_call_id")}
        return common.Ending(results, paused)
