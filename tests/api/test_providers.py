"""Listings and verbatim calls, checked against the providers' own SDK types."""

import anthropic.types
import pytest
from google.genai import types as gemini
from openai.types import chat, responses
from openai.types.responses.response_input_param import FunctionCallOutput

from approvals.formats import codec
from approvals.models import Call
from tests.calls.steps import APPROVED, HELD, SPENT, said
from tests.company import BIG_ORDER
from tests.formats.sdk import assert_fits
from tests.formats.test_listing import SDK_TYPES

NAME = "erp__reserve_stock"
FUNCTION = {"name": NAME, "arguments": codec.dumps(BIG_ORDER)}
CALLS = [
    (
        chat.ChatCompletionMessageFunctionToolCall(id="c1", type="function", function=FUNCTION),
        chat.ChatCompletionToolMessageParam,
    ),
    (responses.ResponseFunctionToolCall(id="fc_9", call_id="c1", type="function_call", **FUNCTION), FunctionCallOutput),
    (
        anthropic.types.ToolUseBlock(id="c1", type="tool_use", name=NAME, input=BIG_ORDER),
        anthropic.types.ToolResultBlockParam,
    ),
    (gemini.Part(function_call=gemini.FunctionCall(id="c1", name=NAME, args=BIG_ORDER)), gemini.Part),
]


@pytest.mark.parametrize("format", ["mcp", "openai", "openai-responses", "anthropic", "gemini"])
def test_a_listing_fits_its_provider_and_holds_only_what_the_agent_sees(company, format):
    tools = company.sales.tools(format)
    for tool in tools:
        assert_fits(SDK_TYPES[format], tool)
    text = codec.dumps(tools)
    assert (text.count('"erp__'), "delete_customer" in text) == (7, False)
    assert '"enum":["get","list","create"]' in text
    assert company.outsider.tools(format) == []


@pytest.mark.parametrize(("written", "result_type"), CALLS)
def test_a_verbatim_call_is_answered_in_its_provider_s_shape(company, written, result_type):
    call = written.model_dump(mode="json")
    held = company.sales.ask(call=call)
    assert said(held) == HELD
    assert_fits(result_type, held["tool_result"])
    assert all(part in codec.dumps(held["tool_result"]) for part in (held["message"], '"c1"'))

    company.vote(held)
    allowed = company.sales.ask(call=call)
    assert (said(allowed), allowed["arguments"], "tool_result" in allowed) == (APPROVED, BIG_ORDER, False)

    company.sales.report(allowed, "succeeded", "Reservation 7")
    again = company.sales.ask(call=call)
    assert said(again) == SPENT
    assert_fits(result_type, again["tool_result"])
    assert '"Reservation 7"' in codec.dumps(again["tool_result"])


@pytest.mark.parametrize("written", ['{"sku": ', "[1]", '{"sku": NaN}', '{"sku":"\\ud83c"}', '{"sku":"a","sku":"b"}'])
def test_a_model_s_unreadable_arguments_are_denied_and_kept(company, written):
    call = {"id": "c1", "type": "function", "function": {"name": "erp__check_stock", "arguments": written}}
    for _ in range(2):
        answer = company.sales.ask(call=call)
        assert (said(answer), answer["tool_result"]["content"]) == (("deny", "invalid_arguments"), answer["message"])
        assert Call.objects.get(uuid=answer["id"]).arguments == written
