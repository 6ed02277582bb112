"""Requests that are wrong, odd or large."""

from decimal import Decimal

import pytest

from approvals.api.http import MAX_BODY
from approvals.formats import codec
from approvals.models import Call
from tests.calls.steps import HELD, PERMITTED, SMALL_ORDER, order, said
from tests.company import BIG_ORDER


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    body = response.json()
    assert (body.keys(), body["status"]) == ({"type", "title", "status", "detail"}, status)
    return body["detail"]


def send(company, content, path="decisions"):
    return company.sales.http.post(f"/api/v1/{path}", content=content)


def stock(extra):
    return b'{"tool":"check_stock","arguments":{"sku":"A","extra":%s}}' % extra


MALFORMED = [
    (b"", "not valid JSON"),
    (b'{"tool": ', "line 1"),
    (b"[]", "JSON object"),
    (b'{"tool":"\xff"}', "UTF-8"),
    (b"{}", "tool"),
    (b'{"tool":7}', "tool"),
    (b'{"tool":""}', "tool"),
    (b'{"tool":"%s"}' % (b"a" * 513), "tool"),
    (b'{"tool":"a","tool":"b"}', "repeated"),
    (b'{"tool":"a","args":{}}', "args"),
    (b'{"tool":"a","arguments":"{}"}', "arguments"),
    (b'{"tool":"a","context":[]}', "context"),
    (b'{"tool":"a","accept_edits":"yes"}', "accept_edits"),
    *((b'{"tool":"a","wait":%s}' % wait, "wait") for wait in (b"-1", b"301", b'"5"', b"true", b"1e399", b"9" * 399)),
    *(
        (b'{"tool":"a","%s":"a\\u0000"}' % name, "NUL")
        for name in (b"source", b"call_id", b"attempt", b"on_behalf_of", b"justification")
    ),
    (b'{"tool":"a\\u0000"}', "NUL"),
    (b'{"call":{"type":"tool_use","id":"\\u0000","name":"a","input":{}}}', "NUL"),
    (b'{"call":{"type":[]}}', "call"),
    (b'{"call":{"name":"a"},"tool":"a"}', "instead"),
    (stock(b'"\\ud83c"'), "surrogate"),
    (stock(b'{"\\udc00":1}'), "surrogate"),
    (stock(b"NaN"), "NaN"),
    (stock(b"-Infinity"), "Infinity"),
    (stock(b"1e999999999999"), "digits"),
    (stock(b"9" * 5000), "digits"),
    (stock(b"[" * 63 + b"]" * 63), "64 levels"),
    (b"[" * 1_000_000, "64 levels"),
]


def test_a_malformed_body_is_refused_with_its_cause_and_records_nothing(company):
    for body, cause in MALFORMED:
        assert cause in problem(send(company, body), 400), body[:100]
    assert not Call.objects.exists()


def test_a_malformed_outcome_is_refused_and_can_be_sent_again(company):
    allowed = order(company, SMALL_ORDER)
    for body in (b"", b"{}", b'{"status":"done"}', b'{"status":[]}', b'{"status":"failed","result":NaN}'):
        problem(send(company, body, f"decisions/{allowed['id']}/outcome"), 400)
    result = ["a\0b", Decimal("0.1000000000000000001"), codec.loads("[" * 62 + "]" * 62)]
    assert company.sales.report(allowed, "failed", result)["outcome"]["result"] == result
    assert (
        codec.loads(company.sales.get(f"decisions/{allowed['id']}").content, max_depth=70)["outcome"]["result"]
        == result
    )


@pytest.mark.parametrize("arguments", [SMALL_ORDER, BIG_ORDER])
def test_odd_values_come_back_and_are_stored_exactly(company, arguments):
    odd = {
        "a\0b": "a\0b \\u0000 %s '); -- \u202e😀",
        "numbers": [1234567890123456789, 10**399, Decimal("100.000000000000001"), Decimal("1E+399")],
        "deep": codec.loads("[" * 62 + "]" * 62),
    }
    text = "it's %s \\ \" $1 😀"
    more = {"context": odd, "call_id": text, "attempt": text, "on_behalf_of": text, "justification": text}
    answer = order(company, arguments | odd, **more)
    if said(answer) == HELD:
        company.vote(answer)
        answer = order(company, arguments | odd, **more)
    assert answer["arguments"] == arguments | odd
    call = Call.objects.get()
    assert (call.arguments, call.context, call.justification) == (arguments | odd, odd, text)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_can_be_four_mebibytes_and_no_more(company, chunked):
    def of_size(size):
        body = stock(b'"%s"' % (b"x" * (size - len(stock(b'""')))))
        return send(company, (body[at : at + 65536] for at in range(0, size, 65536)) if chunked else body)

    assert said(of_size(MAX_BODY).json()) == PERMITTED
    assert "4 MiB" in problem(of_size(MAX_BODY + 1), 413)
    assert Call.objects.count() == 1


def test_a_wrong_route_method_or_parameter_is_a_problem(company):
    sales, held = company.sales, order(company)
    problem(sales.get("nothing"), 404)
    problem(sales.get("decisions"), 405)
    problem(sales.get(f"decisions/{held['id']}/cancel"), 405)
    assert "anthropic" in problem(sales.get("tools", format="claude"), 400)
    for wait in ("-1", "301", "nan", "soon", "1e999"):
        problem(sales.get(f"decisions/{held['id']}", wait=wait), 400)
    for call_id in ("7", "%00", "%ff", "0" * 32):
        problem(sales.get(f"decisions/{call_id}"), 404)
