"""What every route shares: its token, exact JSON, paging, and errors as problem details."""

import inspect
import logging
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, TypeVar

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, RawPostDataException
from django.urls import reverse
from ninja import NinjaAPI, Schema
from ninja import errors as ninja_errors
from ninja.security import HttpBearer
from pydantic import BaseModel, ValidationError

from approvals import changes, outages
from approvals.access.actors import Actor, Forbidden
from approvals.api.admin import shapes
from approvals.api.http import HttpError
from approvals.api.runtime.shapes import Problem
from approvals.errors import Conflict, Invalid, Refused, describe_problem
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.formats.text import quote
from approvals.policy import tokens
from toolcontrol import __version__

logger = logging.getLogger(__name__)
Body = TypeVar("Body", bound=BaseModel)
Row = TypeVar("Row", bound=Model)
_PROBLEMS = {
    400: "The request cannot be read.",
    401: "The token is missing, unknown, revoked or expired.",
    403: "The change is outside the token's reach.",
    404: "There is no such thing, or the token may not see it.",
    409: "It is no longer as the request expected.",
    413: "The body is too large.",
    422: "The change was refused, and nothing was saved.",
    503: "The database cannot be used.",
}


class Request(HttpRequest):
    auth: Actor


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return tokens.identify(token.strip())


api = NinjaAPI(
    title="Toolcontrol admin API", version=__version__, urls_namespace="admin-api", docs_url=None, auth=Token()
)


def route(
    method: str, path: str, gives: type[Schema] | None, *, takes: JsonObject | None = None, may_wait: bool = False
) -> Callable[[Callable[..., Any]], None]:
    """The function returns JSON values, which the codec writes, since it keeps numbers exact."""

    def register(function: Callable[..., Any]) -> None:
        known = _query_names(function, path)

        @wraps(function)
        def run(request: Request, **parameters: Any) -> HttpResponse:
            # A misspelled dry_run must not turn into a real change.
            if unknown := request.GET.keys() - known:
                raise HttpError(400, f"{quote(min(unknown))} is not a parameter of this route.")
            if any(len(values) > 1 or "\0" in values[0] for _name, values in request.GET.lists()):
                raise HttpError(400, "A parameter is given twice, or holds a NUL character.")
            if "\0" in request.path:
                raise Http404
            answer = function(request, **parameters)
            return answer if isinstance(answer, HttpResponse) else _json(answer)

        content = {"application/problem+json": {"schema": Problem.model_json_schema()}}
        problems = {status: {"description": text, "content": content} for status, text in _PROBLEMS.items()}
        extra: JsonObject = {"responses": problems} | ({"requestBody": takes} if takes else {})
        responses = {200: gives} | ({202: shapes.Waiting} if may_wait else {})
        named: dict[str, Any] = {"operation_id": function.__name__, "url_name": f"api-{function.__name__}"}
        api.api_operation([method], path, response=responses, openapi_extra=extra, **named)(run)

    return register


def json_body(shape: type[BaseModel], *, required: bool = True) -> JsonObject:
    schema = shape.model_json_schema()
    inlined = _inlined(schema, schema.pop("$defs", {}))
    return {"required": required, "content": {"application/json": {"schema": inlined}}}


def raw_body(request: Request) -> bytes:
    try:
        return request.body
    except RawPostDataException:
        raise HttpError(400, "The body must be JSON, not a form.") from None


def read_body(request: Request, shape: type[Body]) -> Body:
    """No body at all is an empty object."""
    try:
        document = codec.loads(raw_body(request) or b"{}")
        if not isinstance(document, dict):
            raise HttpError(400, "The body must be a JSON object.")
        return shape.model_validate(document)
    except codec.BadJson as error:
        raise HttpError(400, f"The body cannot be read: {error}.") from None
    except ValidationError as error:
        raise Invalid.from_pydantic(error) from None


def page_of(
    rows: QuerySet[Row],
    paging: shapes.Paging,
    render: Callable[[list[Row]], list[JsonObject]],
    *,
    newest_first: bool = False,
) -> JsonObject:
    """By id, so that rows which come or go meanwhile move no others."""
    if paging.after:
        rows = rows.filter(pk__lt=int(paging.after)) if newest_first else rows.filter(pk__gt=int(paging.after))
    found = list(rows.order_by("-pk" if newest_first else "pk")[: paging.limit + 1])
    shown = found[: paging.limit]
    return {"items": render(shown), "next": str(shown[-1].pk) if len(found) > len(shown) else None}


def problem(status: int, detail: str = "") -> HttpResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    response = _json(body | {"detail": detail or _PROBLEMS[status]}, status, "application/problem+json")
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def _json(body: JsonObject, status: int = 200, kind: str = "application/json") -> HttpResponse:
    return HttpResponse(codec.encode(body), status=status, content_type=kind)


def _inlined(node: Any, definitions: JsonObject) -> Any:
    """Inside the document, a reference to `#/$defs` would lead nowhere."""
    if isinstance(node, list):
        return [_inlined(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    named = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
    return {key: _inlined(value, definitions) for key, value in (named | node).items() if key != "$ref"}


def _query_names(function: Callable[..., Any], path: str) -> set[str]:
    names = set()
    for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
        shape = getattr(parameter.annotation, "__origin__", None)
        names |= set(getattr(shape, "model_fields", [name] if f"{name}}}" not in path else []))
    return names


def _answer_for(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case changes.Waiting(request=waiting):
            url = settings.BASE_URL + reverse("change-request", args=[waiting.uuid])
            return _json({"id": waiting.uuid, "status": waiting.status.value, "url": url}, 202)
        case HttpError():
            return problem(error.status, str(error))
        case ninja_errors.AuthenticationError():
            return problem(401)
        case ninja_errors.ValidationError():
            return problem(400, "; ".join(describe_problem(each["loc"][-1:], each["msg"]) for each in error.errors))
        case Http404():
            return problem(404)
        case Refused():
            return problem(
                403 if isinstance(error, Forbidden) else 409 if isinstance(error, Conflict) else 422, str(error)
            )
    if outages.is_outage(error):
        outages.note(error)
        return problem(503, "The database cannot be used. A change may have been saved: look before you try again.")
    logger.error("A request could not be answered.", exc_info=error)
    return problem(500, "This failed. The server's log has the cause.")


for _kind in (Exception, Http404, ninja_errors.AuthenticationError, ninja_errors.ValidationError):
    api.add_exception_handler(_kind, _answer_for)
