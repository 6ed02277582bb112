from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import clock
from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.engine.groups import Group
from approvals.errors import Refused
from approvals.models import Person
from approvals.models.accounts import INVITATION_LIFE
from approvals.notifications import account_mail
from approvals.policy import people, roster
from approvals.policy.reading import policy_for
from approvals.policy.sign_in import sso_name, sso_only
from approvals.views.access import Visit, installation_admins, installation_staff
from approvals.views.conflicts import EditForm
from approvals.views.forms import errors_on

PAGE_SIZE = 50
_ACTIONS = {
    "deactivate": (people.deactivate, gettext_lazy("%(email)s is deactivated.")),
    "reactivate": (people.reactivate, gettext_lazy("%(email)s is active again.")),
    "withdraw": (people.withdraw_invitation, gettext_lazy("The invitation to %(email)s is withdrawn.")),
    "second-factor": (people.remove_second_factor, gettext_lazy("%(email)s no longer has a second factor.")),
}


class Filters(forms.Form):
    q = forms.CharField(required=False, max_length=254)
    level = forms.ChoiceField(required=False, choices=Person.Level.choices)


class LevelForm(forms.Form):
    level = forms.ChoiceField(label=gettext_lazy("Access"), choices=Person.Level.choices, widget=forms.RadioSelect)


class AccessForm(LevelForm, EditForm):
    """Whether a level takes effect at once or on accepting depends on the state, so that must be as the page had it."""

    state = forms.ChoiceField(label=gettext_lazy("Status"), choices=roster.STATES, required=False)

    def __init__(self, data: Any, person: Person) -> None:
        super().__init__(data, initial={"level": person.offered_level, "state": roster.state(person)})
        self.person = person
        self.fields["version"].required = False

    def require_as_shown(self, actor: Actor) -> None:
        if self.cleaned_data["version"]:
            self.require_unchanged(AccessForm(None, scoped.people(actor).get(pk=self.person.pk)))


class InviteForm(LevelForm):
    email = forms.EmailField(label=gettext_lazy("Email"), max_length=254, widget=forms.EmailInput({"autofocus": True}))


@installation_staff
def listing(request: Visit) -> HttpResponseBase:
    filters = Filters(request.GET)
    filters.full_clean()
    found = roster.listed(request.actor, filters.cleaned_data.get("level", ""))
    if text := filters.cleaned_data.get("q"):
        found = found.filter(Q(email__icontains=text) | Q(name__icontains=text))
    page, groups = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")), _groups(request.actor)
    rows = [(each, roster.state(each), [g.name for g in groups if _is_in(each, g)]) for each in page]
    context = {"page": page, "rows": rows, "filters": filters.cleaned_data, "levels": Person.Level.choices}
    return render(request, "people/list.html", context)


@installation_admins
def invite(request: Visit) -> HttpResponseBase:
    form = InviteForm(request.POST if request.method == "POST" else None, initial={"level": people.AUDITOR})
    if form.is_valid():
        with errors_on(form):
            return _invite(request, form.cleaned_data["email"], form.cleaned_data["level"])
    return render(request, "people/invite.html", {"form": form}, status=422 if form.errors else 200)


@installation_staff
def person(request: Visit, pk: int) -> HttpResponseBase:
    who = get_object_or_404(roster.everyone(request.actor), pk=pk)
    # The buttons below the form send no level.
    data = {"level": who.offered_level, **request.POST.dict()} if request.method == "POST" else None
    form = AccessForm(data, who)
    if form.is_valid():
        with errors_on(form):
            return _act(request, who, form)
    groups = [group for group in _groups(request.actor) if _is_in(who, group)]
    invited_by_them = scoped.people(request.actor).filter(
        invitations__invited_by=who.email, invitations__expires_at__gt=clock.now()
    )
    context = {
        "person": who,
        "invitation": who.invitation,
        "invited_by_them": sorted(set(invited_by_them.values_list("email", flat=True))),
        "sso_only": sso_only(),
        "state": roster.state(who),
        "form": form,
        "groups": [group.name for group in groups],
        "needed_by": [group.name for group in groups if len(group.members - {who.email}) < group.spec.quorum],
    }
    return render(request, "people/person.html", context, status=form.status)


def _act(request: Visit, who: Person, form: AccessForm) -> HttpResponseBase:
    action, actor = request.POST.get("action", ""), request.actor
    level = form.cleaned_data["level"]
    check = partial(form.require_as_shown, actor)
    if action == "invite":
        link = people.invite(actor, who.email, level, check)
        return _pass_on(request, who.email, link)
    if action == "level":
        now = people.set_level(actor, who.email, level, check)
        return _level_saved(request, who, now, level)
    if action not in _ACTIONS:
        raise Refused(_("Choose one of the buttons on this page."))
    change, done = _ACTIONS[action]
    change(actor, who.email)
    messages.success(request, done % {"email": who.email})
    return redirect("person", who.pk)


def _level_saved(request: Visit, who: Person, now: Person, level: str) -> HttpResponseBase:
    names = {"email": now.email, "level": Person.Level(level).label}
    if (now.is_active and now.level == level) or not now.invitation:
        messages.success(request, _("Access is saved."))
    elif now.live_invitation:
        messages.success(request, _("%(email)s becomes %(level)s on accepting. Their link still works.") % names)
    else:
        messages.warning(request, _("Their invitation has expired. Invite them again to make them %(level)s.") % names)
    promoted = who.level == people.APPROVER != now.level
    if promoted and now.is_active and not (now.has_usable_password() or sso_name()):
        # An emailed code no longer signs them in.
        return _invite(request, now.email, level)
    if now == request.user and level == people.APPROVER:
        return redirect("profile")
    return redirect("person", now.pk)


def _invite(request: Visit, email: str, level: str) -> HttpResponseBase:
    return _pass_on(request, email, people.invite(request.actor, email, level))


def _pass_on(request: Visit, email: str, link: str) -> HttpResponseBase:
    who = scoped.people(request.actor).get(email=email.lower())
    if who.invitations.count() > 1:
        level = Person.Level(who.offered_level).label
        messages.info(request, _("Their earlier link still works, and makes them %(level)s too.") % {"level": level})
    if not settings.EMAIL_URL:
        context = {"person": who, "link": link, "days": INVITATION_LIFE.days, "sso_only": sso_only()}
        return render(request, "people/link.html", context)
    try:
        account_mail.send_invitation(request.actor, link, who)
    except Refused as error:
        messages.error(request, f"{error} " + _("Invite them again once mail works."))
    else:
        messages.success(request, _("An invitation is on its way to %(email)s.") % {"email": who.email})
    return redirect("person", who.pk)


def _groups(actor: Actor) -> list[Group]:
    return [group for group in policy_for(actor).groups.values() if group.name]


def _is_in(who: Person, group: Group) -> bool:
    return who.email in group.spec.members or who.email in group.members
