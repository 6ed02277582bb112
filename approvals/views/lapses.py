"""A form that arrives after its sender's sign-in has lapsed does nothing, and they are told so."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views import csrf
from django_htmx.http import HttpResponseClientRefresh

from approvals.access.actors import Actor, Right
from approvals.policy.reading import policy_for

# Holds the path that was posted to. Not in the session, which signing in can replace.
COOKIE = "toolcontrol_not_done"
COOKIE_SECONDS = 3600
# The routes that stop agents, each with the field that is "no" to resume.
SWITCHES = {"stop": "stopped", "agent-pause": "paused"}


def is_stopping(request: Any) -> bool:
    field = SWITCHES.get(request.resolver_match.url_name)
    return field is not None and request.POST.get(field) != "no"


def came_from(request: HttpRequest) -> str:
    """The page of ours that sent the request, or else the first page."""
    referrer = request.headers.get("Referer", "")
    return referrer if url_has_allowed_host_and_scheme(referrer, request.get_host()) else "/"


def detour(request: Any, step: str | None = None) -> HttpResponse:
    """Sends someone to sign in, or to another `step` that they must take first, and then on to where they were."""
    # htmx would put the sign-in page inside the part that it was replacing.
    response = HttpResponseClientRefresh() if request.htmx else redirect_to_login(request.get_full_path(), step)
    if request.method == "POST":
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(COOKIE, quote(request.path), COOKIE_SECONDS, secure=secure, httponly=True, samesite="Lax")
    return response


def telling(request: Any, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Opens a page for someone who is signed in. After a detour from a form, it says that nothing was done."""
    if request.method != "GET" or request.htmx:
        return view()
    posted_to = request.COOKIES.get(COOKIE)
    # Other pages of the account are steps on the way.
    lapsed = posted_to == quote(request.path) or (bool(posted_to) and not request.path.startswith("/account/"))
    if lapsed:
        messages.warning(request, _("You had to sign in again, so nothing was done. Try it again."))
    try:
        response = view()
    except (Http404, BadRequest):
        # The page may need what only the form had.
        if not lapsed:
            raise
        response = None
    if response is None or response.status_code == 405:
        response = _not_done(request, back="/")
    if lapsed:
        response.delete_cookie(COOKIE, samesite="Lax")
    return response


def csrf_failure(request: Any, reason: str = "") -> HttpResponse:
    """Signing in changes the token, so this is where a page from before then ends up."""
    if request.resolver_match.func.access == "public":
        return csrf.csrf_failure(request, reason)
    if not request.user.is_authenticated:
        return detour(request)
    response = detour(request) if request.htmx else _not_done(request, back=came_from(request), expired=True)
    response.status_code = 403
    return response


def _not_done(request: Any, *, back: str, expired: bool = False) -> HttpResponse:
    match = request.resolver_match
    context = {"back": back, "expired": expired, "stop": match.url_name == "stop"}
    actor = Actor.signed_in(request.user)
    if match.url_name == "agent-pause" and actor.may_somewhere(Right.READ):
        context["agent"] = policy_for(actor).agents.get(match.kwargs["name"])
    return render(request, "forms/not_done.html", context)
