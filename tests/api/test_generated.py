"""Schemathesis makes requests from the OpenAPI document, valid and not, and holds each answer to it."""

import os
import random
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tests.calls.steps import SMALL_ORDER, order
from tests.company import BIG_ORDER

EXAMPLES = int(os.environ.get("TEST_API_EXAMPLES", "30"))
CALLS = [
    ("check_stock", {"sku": "A-17"}),
    ("erp__reserve_stock", SMALL_ORDER),
    ("reserve_stock", BIG_ORDER),
    ("email_customer", {"to": "a@other.test"}),
    ("orders", {"operation": "get"}),
    ("login", {"password": "open sesame"}),
    ("query", {"statement": "select 1"}),
    ("delete_customer", {"customer": "7"}),
]


def with_real_names(case, ids, chance):
    """Made-up names stop at the first step, so some of the valid ones give way to those that exist."""
    if "id" in (case.path_parameters or {}) and chance.random() < 0.8:
        case.path_parameters["id"] = chance.choice(ids)
    body = case.body
    if not (isinstance(body, dict) and case.path.endswith("decisions")):
        return
    tool, arguments = chance.choice(CALLS)
    if body.get("call") is not None:
        body["call"] = {"type": "tool_use", "id": f"t{chance.randrange(20)}", "name": tool, "input": arguments}
    elif chance.random() < 0.8:
        body |= {"tool": tool, "source": None, "arguments": (body.get("arguments") or {}) | arguments}


def hurried(case):
    for part in (case.query, case.body):
        wait = part.get("wait") if isinstance(part, dict) else None
        try:
            if not isinstance(wait, bool) and 0 < float(wait) <= 300:
                part["wait"] = type(wait)(0.01)
        except (TypeError, ValueError, OverflowError):
            pass


@pytest.mark.parametrize("mode", [GenerationMode.POSITIVE, GenerationMode.NEGATIVE])
def test_generated_requests_get_the_answers_that_the_document_describes(company, mode):
    schema = schemathesis.openapi.from_url(f"{company.url}/api/v1/openapi.json")
    # Every request carries a real key, and the document does not forbid other query parameters.
    schema.config.generation.update(with_security_parameters=False, allow_extra_parameters=False)
    ids = [order(company, {"sku": str(n), "units": units})["id"] for n in range(4) for units in (5, 300, 9000)]
    valid, seen = mode is GenerationMode.POSITIVE, Counter()
    wanted = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_headers_conformance,
        checks.response_schema_conformance,
        checks.negative_data_rejection,
    ]
    for operation in (result.ok() for result in schema.get_all_operations()):
        share = 3 if operation.path.endswith("decisions") else 1

        @settings(max_examples=share * EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(mode), st.integers(0, 2**32))
        def exchange(case, seed):
            if valid:
                with_real_names(case, ids, random.Random(seed))
            hurried(case)
            response = case.call(headers={"Authorization": f"Bearer {company.sales.key}"})
            case.validate_response(response, checks=wanted)
            assert not (valid and response.status_code == 400), response.text
            seen[response.status_code] += 1
            if response.status_code == 200:
                seen[response.json().get("decision")] += 1

        exchange()
    expected = {200, 404, 409, "allow", "deny", "pending"} if valid else {400}
    assert expected <= seen.keys() and 401 not in seen, seen
