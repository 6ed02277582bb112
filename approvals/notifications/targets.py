"""Adding and removing chat channels and webhooks. Events name a target and never hold its URL."""

from django.conf import settings
from django.db import IntegrityError
from django.utils.translation import gettext as _

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.errors import Invalid
from approvals.formats.codec import JsonObject
from approvals.formats.ip_addresses import plainly_private
from approvals.models import Group, Team
from approvals.models.channels import Target
from approvals.notifications import chat, webhooks

MAX_TARGETS = 200


def add_chat(actor: Actor, name: str, url: str, group: str = "", language: str = "", time_zone: str = "") -> Target:
    """An empty `group` means the admins."""
    owners.require(actor, Group, group)
    plugin = chat.service(url)
    _refuse_private(plugin.host or "")
    target = Target(kind=Target.Kind.CHAT, name=name, service=str(plugin.service_name), credentials={"url": url})
    target.language, target.time_zone = language, time_zone
    return _add(actor, target, group)


def add_webhook(actor: Actor, name: str, url: str, team: str = "") -> str:
    """Returns the signing secret, which is not shown again. A team's hears only of that team's agents."""
    team = owners.team_to_give(actor, (), team, None)
    host, secret = webhooks.host_of(url), webhooks.new_secret()
    _refuse_private(host)
    credentials = {"url": url, "secret": secret}
    _add(actor, Target(kind=Target.Kind.WEBHOOK, name=name, team=team, service=host, credentials=credentials))
    return secret


def remove(actor: Actor, target: Target) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    actor.require(Right.ADMINISTER, target.owner)
    described = _described(target)
    # No call is being held meanwhile, which would write a delivery for a target that is gone.
    with changes.exclusively():
        if Target.objects.filter(pk=target.pk).delete()[0]:
            changes.record(
                actor, f"{target.kind}.removed", target.name, team=target.owner, before=described, after=None
            )


def _refuse_private(host: str) -> None:
    if plainly_private(host) and not settings.ALLOW_PRIVATE_WEBHOOKS:
        text = _("This is a private address. To send to it, set TOOLCONTROL_ALLOW_PRIVATE_WEBHOOKS=true.")
        raise Invalid([(("url",), text)])


def _add(actor: Actor, target: Target, group: str = "") -> Target:
    try:
        with changes.recording():
            if Target.objects.count() >= MAX_TARGETS:
                raise Invalid([((), _("There can be up to %(count)d channels and webhooks.") % {"count": MAX_TARGETS})])
            if target.name.casefold() in map(str.casefold, Target.objects.values_list("name", flat=True)):
                raise Invalid([(("name",), _("A channel or webhook already has this name."))])
            target.group = Group.objects.get(name=group) if group else None
            if target.team and not Team.objects.filter(name=target.team).exists():
                raise Invalid([(("team",), _("There is no such team."))])
            target.save()
            described = _described(target)
            changes.record(actor, f"{target.kind}.added", target.name, team=target.owner, before=None, after=described)
    except Group.DoesNotExist:
        raise Invalid([(("group",), _("There is no such group."))]) from None
    except IntegrityError:
        raise Invalid([(("name",), _("A channel or webhook already has this name."))]) from None
    return target


def _described(target: Target) -> JsonObject:
    return {"service": target.service} | ({"group": target.group.name} if target.group else {})
