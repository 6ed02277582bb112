"""Who may open a page. Every view is wrapped by one of these, and a test fails on any that is not."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from csp.decorators import csp_replace
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals.access.actors import Actor, Forbidden, Right
from approvals.changes import Waiting
from approvals.engine.teams import INSTALLATION
from approvals.models import Person
from approvals.views import lapses

View = Callable[..., HttpResponseBase]


class Visit(HttpRequest):
    """A request from someone who is signed in."""

    user: Person
    actor: Actor
    htmx: HtmxDetails
    # The team whose thing the page shows, which decides whether it offers to change it. None for a list.
    owner: str | None


def _guard(name: str, to_look: Right | None, to_post: Right | None, owner: str | None = None) -> Callable[[View], View]:
    def may(request: Visit) -> bool:
        right = to_look if request.method in ("GET", "HEAD") else to_post
        return right is None or (request.actor.may_somewhere(right) if owner is None else request.actor.may(right))

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Visit, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return lapses.detour(request)
            request.actor, request.owner = Actor.signed_in(request.user), owner
            if not may(request):
                raise PermissionDenied
            try:
                return lapses.telling(request, lambda: view(request, *args, **kwargs))
            except Forbidden:
                raise PermissionDenied from None
            except Waiting as waiting:
                messages.info(request, _("Nothing has changed yet. This waits for another admin."))
                url = reverse("change-request", args=[waiting.request.uuid])
                return HttpResponseClientRedirect(url) if request.htmx else redirect(url)

        guarded.access = name  # type: ignore[attr-defined]
        return never_cache(guarded)

    return decorate


# Admins and auditors may look, and only admins may post. A team's admins pass too, and the view narrows what they get.
staff = _guard("staff", Right.READ, Right.ADMINISTER)
# For a page that posts and changes nothing, such as trying a call.
staff_trial = _guard("staff_trial", Right.READ, Right.READ)
# For a page that is nothing but a form.
admins = _guard("admins", Right.ADMINISTER, Right.ADMINISTER)
# The same three, for what is no team's.
installation_staff = _guard("installation_staff", Right.READ, Right.ADMINISTER, INSTALLATION)
installation_trial = _guard("installation_trial", Right.READ, Right.READ, INSTALLATION)
installation_admins = _guard("installation_admins", Right.ADMINISTER, Right.ADMINISTER, INSTALLATION)
# The view itself narrows what each person gets.
signed_in = _guard("signed_in", None, None)


def public(view: View) -> View:
    """For a page whose own link is the credential."""
    view.access = "public"  # type: ignore[attr-defined]
    return never_cache(view)


def leads_away(view: View) -> View:
    """For a form that ends on another site. Browsers apply form-action to every redirect that follows it."""
    return csp_replace({"form-action": None})(view)
