from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from approvals.api.admin import agents, catalogue, policy, trail  # noqa: F401  (they register their routes)
from approvals.api.admin.routing import api, problem

View = Callable[..., HttpResponse]


def _with_problems(view: View) -> View:
    """django-ninja refuses a method in plain text."""

    @wraps(view)
    def answering(request: HttpRequest, **parameters: Any) -> HttpResponse:
        response = view(request, **parameters)
        if response.status_code != 405:
            return response
        refusal = problem(405, f"This route takes {response['Allow']}.")
        refusal["Allow"] = response["Allow"]
        return refusal

    # Only a bearer token opens it, and no browser sends one by itself.
    return csrf_exempt(never_cache(answering))


def _no_route(request: HttpRequest) -> HttpResponse:
    return problem(404, "There is no such route. /api/admin/v1/openapi.json lists them.")


_routes, app_name, namespace = api.urls
urlpatterns = [re_path(r"\A\Z", _no_route), *_routes, re_path("", _no_route)]
for _pattern in urlpatterns:
    assert isinstance(_pattern, URLPattern)
    _pattern.callback = _with_problems(_pattern.callback)
