"""Starts, finishes and ends sign-ins. No request to a server is made while a lock is held.

`person` is an address, or "" for the source's own sign-in. That one lists the tools, and with `auth: oauth` it also
makes every call.

`grants` is imported late, since the SDK takes a second to import and an install without upstreams never needs it.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access import owners
from approvals.access.actors import Actor, Forbidden
from approvals.errors import Refused
from approvals.formats.codec import JsonObject
from approvals.formats.credentials import token_digest
from approvals.models import Source
from approvals.models.upstreams import PendingSignIn, SignIn, Upstream
from approvals.upstreams import stopping, store
from approvals.upstreams.failures import NotRun
from approvals.upstreams.oauth.records import Held, Pending
from approvals.upstreams.spec import UpstreamSpec

PATIENCE = timedelta(minutes=10)


class NotWaiting(Refused):
    def __init__(self) -> None:
        super().__init__(_("That sign-in is finished already, or took too long."))


def page_of(source: str) -> str:
    """Where people sign in for themselves."""
    return f"{settings.BASE_URL}/connections/sources/{source}/"


def redirect_uri(source: str) -> str:
    """Each source has its own, so that one server cannot pass for another."""
    return page_of(source) + "callback/"


def configure(actor: Actor, source: str, stated: JsonObject, seen: str | None) -> None:
    """`stated` has some of `auth`, `client_id`, `client_secret` and `scopes`."""
    owners.require(actor, Source, source)
    version, upstream = store.version(source), _upstream(source, "")[0]
    store.require_unchanged(source, seen)
    spec = store.completed(actor, source, UpstreamSpec.read(upstream.spec | stated))
    store.require_reachable(actor, source, spec)
    if spec != store.spec_of(upstream):
        with changes.policy_change():
            store.require_unchanged(source, version)
            store.save(actor, upstream.source, spec)


def begin(actor: Actor, source: str, person: str) -> str:
    """Returns where to send the browser. Raises NotRun with the server's fault."""
    from approvals.upstreams.oauth import grants

    _require_may_sign_in(actor, source, person)
    upstream, spec = _upstream(source, person)
    attempt, state, url = stopping.run(grants.begin(spec, redirect_uri(source)))
    own = SignIn.objects.filter(upstream=upstream, person="").values_list("held", flat=True).first()
    if spec.client_secret and own and Held.model_validate(own).client.issuer != attempt.client.issuer:
        raise NotRun("it now names another sign-in server, which gets the client's secret only once an admin signs out")
    pending = Pending(made_for=spec.sign_in_for, attempt=attempt).model_dump(mode="json")
    about = {"upstream": upstream, "person": person, "started_by": actor.name}
    with changes.recording():
        _upstream(source, person)
        PendingSignIn.objects.filter(expires_at__lte=clock.now()).delete()
        PendingSignIn.objects.create(
            state=token_digest(state),
            held=pending,
            in_browser=actor.has_session,
            expires_at=clock.now() + PATIENCE,
            **about,
        )
    return url


def waiting(source: str, state: str) -> PendingSignIn:
    """Raises NotWaiting."""
    live = PendingSignIn.objects.filter(upstream__source__name=source, expires_at__gt=clock.now())
    if (row := live.filter(state=token_digest(state)).first()) is None or row.held is None:
        raise NotWaiting
    return row


def finish(actor: Actor, source: str, answer: Mapping[str, str]) -> None:
    """Only its starter can finish it, or a link could tie one person's account to another."""
    from approvals.upstreams.oauth import grants

    row = waiting(source, answer.get("state", ""))
    if actor.name != row.started_by:
        raise Refused(_("Someone else started that sign-in, so it was not saved."))
    _require_may_sign_in(actor, source, row.person)
    pending, spec = Pending.model_validate(row.held), _upstream(source, row.person)[1]
    # A code that is sent twice costs the tokens that it gave.
    if not PendingSignIn.objects.filter(pk=row.pk, is_answered=False).update(is_answered=True):
        raise NotWaiting
    try:
        if pending.made_for != spec.sign_in_for:
            raise NotRun("its settings were changed meanwhile")
        tokens = stopping.run(grants.finish(spec, pending.attempt, answer))
        held = Held(made_for=pending.made_for, client=pending.attempt.client, tokens=tokens)
        with changes.exclusively():
            # Whatever ends sign-ins meanwhile also deletes this row.
            if not PendingSignIn.objects.filter(pk=row.pk).exists():
                raise NotWaiting
            about = {"upstream_id": row.upstream_id, "person": row.person}
            SignIn.objects.filter(**about).delete()
            SignIn.objects.create(held=held.model_dump(mode="json"), made_by=actor.name, **about)
            changes.record(actor, "upstream.signed_in", source, person=row.person)
    finally:
        row.delete()


def sign_out(actor: Actor, source: str, person: str) -> None:
    """It holds for the next call. The server is asked to revoke the token, which it may not do."""
    from approvals.upstreams.oauth import grants

    if not (person and actor.is_person(person)):
        owners.require(actor, Source, source)
    with changes.exclusively():
        row = SignIn.objects.filter(upstream__source__name=source, person=person).first()
        if row is None:
            return
        row.delete()
        changes.record(actor, "upstream.signed_out", source, person=person)
    with suppress(Refused):
        spec = _upstream(source, person)[1]
        if row.held and (held := Held.model_validate(row.held)).made_for == spec.sign_in_for:
            stopping.run(grants.revoke(spec, held.client, held.tokens))


def _require_may_sign_in(actor: Actor, source: str, person: str) -> None:
    if not person:
        owners.require(actor, Source, source)
    elif not (actor.has_session and actor.is_person(person)):
        raise Forbidden


def _upstream(source: str, person: str) -> tuple[Upstream, UpstreamSpec]:
    spec = store.spec_of(upstream := store.get(source))
    if spec is None or not spec.auth or (person and not spec.is_per_person):
        raise Refused(_("%(source)s does not take this sign-in.") % {"source": source})
    return upstream, spec.resolved()
