"""Who is in each approver group today: those it lists, those the identity provider puts in it, and deputies."""

from approvals import models
from approvals.engine.groups import ADMINS, Group
from approvals.engine.specs import GroupSpec


def approver_groups() -> dict[str, Group]:
    active = models.Person.objects.filter(is_active=True)
    levels = dict(active.values_list("email", "level"))
    deputies = dict(active.filter(deputy__is_active=True).order_by("pk").values_list("email", "deputy__email"))
    specs = {row.name: GroupSpec.model_validate(row.spec) for row in models.Group.objects.order_by("name")}
    uses_provider = any(spec.sso_groups for spec in specs.values())
    provided = dict(active.values_list("email", "sso_groups")) if uses_provider else {}

    def group(name: str, spec: GroupSpec, listed: list[str]) -> Group:
        members = {email for email in listed if email in levels}
        if wanted := set(spec.sso_groups):
            members.update(email for email, groups in provided.items() if not wanted.isdisjoint(groups))
        stand_ins: dict[str, str] = {}
        for away, deputy in deputies.items():
            # A deputy who has a place already cannot take a second, so then the member keeps theirs.
            if away in members and deputy not in members:
                stand_ins.setdefault(deputy, away)
        return Group(name, spec, frozenset(members), stand_ins)

    admins = [email for email, level in levels.items() if level == models.Person.Level.ADMIN]
    named = {name: group(name, spec, spec.members) for name, spec in specs.items()}
    return {ADMINS: group(ADMINS, GroupSpec(), admins), **named}
