"""Walks every URL, by GET and POST, at every level and as an outsider. A new route needs a line in ROUTES."""

import copy
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from approvals.changes import Waiting
from approvals.engine.specs import SettingsSpec
from approvals.models import AdminToken, Connection, Event, Grant, Key, Person, Tool
from approvals.models.channels import Target
from approvals.policy import people, snapshot, teams, tokens
from tests.actors import TESTER, admin_named
from tests.company import BIG_ORDER, CFO, LEAD
from tests.views.conftest import person, signed_in_as

ADMINS = {"admin"}
STAFF = ADMINS | {"auditor"}
SIGNED_IN = STAFF | {"approver"}
EVERYONE = SIGNED_IN | {"outsider", "deactivated"}
# For each decorator in views/access.py: who gets through by GET, and who by POST.
GUARDS = {
    "admins": (ADMINS, ADMINS),
    "staff": (STAFF, ADMINS),
    "staff_trial": (STAFF, STAFF),
    "installation_admins": (ADMINS, ADMINS),
    "installation_staff": (STAFF, ADMINS),
    "installation_trial": (STAFF, STAFF),
    "signed_in": (SIGNED_IN, SIGNED_IN),
    "public": (EVERYONE, EVERYONE),
}

# The route's name, its guard, then its arguments: keys of `samples`.
ROUTES = {
    "overview": ("signed_in",),
    "first-call": ("staff",),
    "approve": ("public", "approval link"),
    "approve-edit": ("public", "approval link"),
    "inbox": ("signed_in",),
    "inbox-others": ("staff",),
    "inbox-history": ("signed_in",),
    "approval": ("signed_in", "call"),
    "approval-edit": ("signed_in", "call"),
    "agents": ("staff",),
    "stop": ("installation_admins",),
    "agent-new": ("admins",),
    "agent": ("staff", "agent"),
    "agent-bulk": ("admins", "agent"),
    "agent-settings": ("staff", "agent"),
    "agent-retire": ("admins", "agent"),
    "agent-rules": ("staff", "agent"),
    "agent-rules-new": ("admins", "agent"),
    "agent-rules-edit": ("admins", "agent", "index"),
    "agent-limits-new": ("admins", "agent"),
    "agent-limits-edit": ("admins", "agent", "index"),
    "agent-pause": ("admins", "agent"),
    "agent-restore": ("admins", "agent"),
    "agent-grant-end": ("admins", "agent", "grant"),
    "agent-listing": ("staff", "agent"),
    "agent-try": ("staff_trial", "agent"),
    "agent-keys": ("staff", "agent"),
    "agent-key-revoke": ("admins", "agent", "key"),
    "agent-connect": ("staff", "agent"),
    "agent-advice": ("staff", "agent"),
    "agent-proposal": ("staff_trial", "agent"),
    "roles": ("staff",),
    "role-new": ("admins",),
    "role": ("staff", "role"),
    "role-bulk": ("admins", "role"),
    "role-settings": ("staff", "role"),
    "role-retire": ("admins", "role"),
    "role-rules": ("staff", "role"),
    "role-rules-new": ("admins", "role"),
    "role-rules-edit": ("admins", "role", "index"),
    "role-limits-new": ("admins", "role"),
    "role-limits-edit": ("admins", "role", "index"),
    "tools": ("staff",),
    "tools-import": ("admins",),
    "tools-review": ("staff",),
    "tools-unknown": ("staff",),
    "tools-connect": ("admins",),
    "tool": ("staff", "tool"),
    "sources": ("staff",),
    "source": ("staff", "source"),
    "source-sync": ("admins", "source"),
    "source-relay": ("admins", "source"),
    "source-disconnect": ("admins", "source"),
    "source-remove": ("admins", "source"),
    "activity": ("staff",),
    "calls-csv": ("staff",),
    "calls-jsonl": ("staff",),
    "call": ("staff", "call"),
    "run": ("staff", "call"),
    "changes": ("staff",),
    "changes-csv": ("staff",),
    "changes-jsonl": ("staff",),
    "integrity": ("installation_trial",),
    "versions": ("staff",),
    "version": ("staff", "version"),
    "version-restore": ("admins", "version"),
    "change-requests": ("staff",),
    "change-request": ("signed_in", "change"),
    "second-person": ("installation_admins",),
    "access-review": ("signed_in",),
    "access-review-csv": ("signed_in",),
    "access-review-ask": ("admins",),
    "agent-access": ("signed_in", "agent"),
    "teams": ("staff",),
    "team-new": ("installation_admins",),
    "team": ("staff", "team"),
    "team-delete": ("installation_admins", "team"),
    "tokens": ("staff",),
    "token-revoke": ("admins", "token"),
    "source-sharing": ("admins", "source"),
    "away": ("signed_in",),
    "person-away": ("installation_admins", "person"),
    "settings": ("staff",),
    "groups": ("staff",),
    "group-new": ("admins",),
    "group": ("staff", "group"),
    "group-delete": ("admins", "group"),
    "people": ("installation_staff",),
    "person-invite": ("installation_admins",),
    "person": ("installation_staff", "person"),
    "mail": ("installation_staff",),
    "mail-test": ("installation_admins",),
    "mail-undelivered": ("admins",),
    "notices": ("staff",),
    "chat-new": ("admins",),
    "webhook-new": ("admins",),
    "target": ("staff", "target"),
    "target-test": ("admins", "target"),
    "target-remove": ("admins", "target"),
    "target-undelivered": ("admins", "target"),
    "policy-file": ("staff",),
    "policy-download": ("staff",),
    "connections": ("signed_in",),
    "own-calls": ("signed_in",),
    "all-connections": ("staff",),
    "connection-revoke": ("signed_in", "connection"),
    "own-sign-in": ("signed_in", "source"),
    "sign-in-callback": ("public", "source"),
    "source-sign-out": ("signed_in", "source"),
    "source-sign-in": ("admins", "source"),
    "oauth-gateway-metadata": ("public",),
    "oauth-resource-metadata": ("public",),
    "oauth-metadata": ("public",),
    "oauth-register": ("public",),
    "oauth-token": ("public",),
    "oauth-revoke": ("public",),
    "oauth-device-code": ("public",),
    "oauth-authorize": ("signed_in",),
    "oauth-device": ("signed_in",),
    "setup": ("public", "setup link"),
    "invitation": ("public", "invitation link"),
    "profile": ("signed_in",),
    "account_login": ("public",),
    "account_logout": ("public",),
    "account_request_login_code": ("public",),
    "account_confirm_login_code": ("public",),
    "account_reset_password": ("public",),
    "account_reset_password_done": ("public",),
    "account_reset_password_from_key": ("public", "person", "made-up token"),
    "account_change_password": ("signed_in",),
    "account_set_password": ("signed_in",),
    "sso": ("public",),
    "sso-callback": ("public",),
    "mfa_authenticate": ("public",),
    "mfa_activate_totp": ("signed_in",),
    "mfa_deactivate_totp": ("signed_in",),
    "mfa_view_recovery_codes": ("signed_in",),
    "mfa_generate_recovery_codes": ("signed_in",),
}
# These let anyone who is signed in through, then show a call only to staff and to those asked about it.
OWN_CALLS = {"approval", "approval-edit"}
# An argument of the held call, by which a leak shows.
MARK = "only-in-this-call"


def patterns(within=None):
    """Without the admin API, which tests/teams walks by its OpenAPI document."""
    for pattern in within or get_resolver().url_patterns:
        if getattr(pattern, "namespace", "") == "admin-api":
            continue
        yield from patterns(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


@pytest.fixture
def samples(company):
    """Real things for each route's arguments. The approver who walks is in no group."""
    setup_link = people.setup_link()
    company.vote(
        company.sales.ask("refund", {"amount": 5}), by=CFO, grant_scope="call", grant_length=timedelta(hours=1)
    )
    held = company.sales.ask("reserve_stock", BIG_ORDER | {"sku": MARK}, accept_edits=True, run="one")
    person("admin", "second")
    company.apply({"teams": {"sales": {}}, "settings": {"second_person": True}})
    with pytest.raises(Waiting) as waiting:
        teams.set_settings(admin_named("asker@example.com"), SettingsSpec())
    company.apply({"settings": {"second_person": False}})
    tokens.create(TESTER, "deploy")
    yield {
        "team": "sales",
        "version": 1,
        "change": waiting.value.request.uuid,
        "token": AdminToken.objects.get().pk,
        "agent": "sales-assistant",
        "role": "erp-user",
        "group": "finance",
        "source": "erp",
        "index": 0,
        "call": held["id"],
        "tool": Tool.objects.get(name="reserve_stock").pk,
        "key": Key.objects.get(agent__name="sales-assistant").pk,
        "grant": Grant.objects.get().pk,
        "connection": Connection.objects.create(
            person=Person.objects.get(email=CFO), agent=Key.objects.first().agent
        ).pk,
        "person": Person.objects.get(email=LEAD).pk,
        "approval link": company.link(LEAD).split("/")[2],
        "setup link": setup_link.split("/")[-2],
        "invitation link": people.invite(TESTER, "invited@example.com", "auditor").split("/")[-2],
        "made-up token": "made-up",
        # Last, so that no delivery is ever tried.
        "target": Target.objects.create(kind="webhook", name="hook", credentials={"url": company.url}).pk,
    }
    cache.clear()


def cookies_of(who):
    if who == "outsider":
        return Client().cookies
    person("admin")
    cookies = signed_in_as(person(who) if who in SIGNED_IN else person("auditor")).cookies
    if who == "deactivated":
        people.deactivate(TESTER, "auditor@example.com")
    return cookies


def try_once(cookies, method, path):
    """Returns the answer and whether anything changed. Any change is undone, so the order of routes is free."""
    browser = Client(SERVER_NAME="127.0.0.1", raise_request_exception=False)
    browser.cookies = copy.deepcopy(cookies)
    with transaction.atomic():
        before = Event.objects.count(), snapshot.read_revision()
        answer = browser.generic(method, path)
        changed = (Event.objects.count(), snapshot.read_revision()) != before
        transaction.set_rollback(True)
    return answer, changed


def fault(who, name, method, path, answer, changed):
    guard, status = ROUTES[name][0], answer.status_code
    to_sign_in = answer.get("Location") == f"/account/login/?next={path}"
    if status >= 500:
        return "it fails"
    if changed and (method == "GET" or who != "admin"):
        return "it changes something"
    if who not in STAFF and "approval link" not in ROUTES[name] and not answer.streaming and MARK in answer.text:
        return "it shows someone else's call"
    if who not in GUARDS[guard][method == "POST"]:
        return None if (status == 403 if who in SIGNED_IN else to_sign_in) else "it is not refused"
    if name in OWN_CALLS and who == "approver":
        return None if status in (403, 404) else "it is not refused"
    if name in ("connection-revoke", "agent-access") and method == "POST" and who != "admin":
        return None if status in (403, 404) else "it is not refused"
    return "it is refused" if to_sign_in or (status == 403 and name not in OWN_CALLS) else None


def test_every_url_is_in_the_table_with_the_guard_that_it_has():
    found = [
        (pattern.name or str(pattern.pattern), getattr(pattern.callback, "access", None)) for pattern in patterns()
    ]
    assert dict(found) == {name: guard for name, (guard, *_) in ROUTES.items()}
    assert len(found) == len(ROUTES), "two routes share a name"


@pytest.mark.parametrize("who", sorted(EVERYONE))
def test_every_url_lets_in_exactly_whom_it_should(samples, who):
    cookies, faults = cookies_of(who), []
    for name, (_, *arguments) in ROUTES.items():
        path = reverse(name, args=[samples[each] for each in arguments])
        for method in ("GET", "POST"):
            answer, changed = try_once(cookies, method, path)
            if found := fault(who, name, method, path, answer, changed):
                faults.append(f"{method} {name} ({answer.status_code}): {found}")
    assert faults == []


def test_the_walk_would_notice_a_call_being_shown(samples):
    asked = signed_in_as(Person.objects.get(email=LEAD))
    assert MARK in asked.get(reverse("approval", args=[samples["call"]])).text


def test_no_url_takes_a_post_without_a_csrf_token():
    """But for those that OAuth clients call, which read no cookie."""
    exempt = [pattern.name for pattern in patterns() if getattr(pattern.callback, "csrf_exempt", False)]
    assert exempt == ["oauth-register", "oauth-token", "oauth-revoke", "oauth-device-code"]
