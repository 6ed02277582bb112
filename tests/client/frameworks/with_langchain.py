import asyncio
import json

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from toolcontrol_client.langchain import Toolcontrol, write_definitions

from tests.client.frameworks import common

CONFIG = {"configurable": {"thread_id": "1"}}


class App(common.App):
    def write_definitions(self, path):
        write_definitions(path, self.functions())

    def start(self, calls):
        asked = [{"id": id, "name": name, "args": json.loads(text)} for id, name, text in common.numbered(calls)]
        return self._run([AIMessage("", tool_calls=asked)], {"messages": [("user", "Go.")]})

    def resume(self, approve=False):
        answers = dict.fromkeys(json.loads((self.folder / "interrupts").read_text()), True)
        return self._run([], Command(resume=answers) if approve else None)

    def _run(self, responses, input):
        state = self._invoke([*responses, AIMessage("Done.")], input)
        interrupts = state.get("__interrupt__", [])
        (self.folder / "interrupts").write_text(json.dumps([each.id for each in interrupts]))
        results = {each.tool_call_id: each.content for each in state["messages"] if isinstance(each, ToolMessage)}
        return common.Ending(results, [each.value["id"] for each in interrupts])

    def _invoke(self, responses, input):
        with SqliteSaver.from_conn_string(str(self.folder / "checkpoints")) as saver:
            return self._graph(responses, saver).invoke(input, CONFIG)

    def _graph(self, responses, saver):
        app = self

        class Model(FakeMessagesListChatModel):
            def bind_tools(self, tools, **options):
                app.seen = [tool.name for tool in tools]
                return self

        middleware = [Toolcontrol(self.client, self.source, **self.options)]
        return create_agent(Model(responses=responses), self.functions(), middleware=middleware, checkpointer=saver)


class AsyncApp(App):
    def _invoke(self, responses, input):
        async def invoke():
            async with AsyncSqliteSaver.from_conn_string(str(self.folder / "checkpoints")) as saver:
                return await self._graph(responses, saver).ainvoke(input, CONFIG)

        return asyncio.run(invoke())


class GraphApp(App):
    """A graph made by hand, in which one node runs all the calls, and runs them again on a resume."""

    def _graph(self, responses, saver):
        control = Toolcontrol(self.client, self.source, **self.options)
        tools = ToolNode(self.functions(), wrap_tool_call=control.wrap_tool_call)

        def model(state):
            self.seen = [tool.name for tool in control.visible(tools.tools_by_name.values())]
            return {"messages": [responses[0]]}

        graph = StateGraph(MessagesState).add_sequence([("model", model), ("tools", tools)])
        return graph.add_edge(START, "model").compile(checkpointer=saver)
