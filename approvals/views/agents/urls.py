from django.urls import URLPattern, path

from approvals.views.agents import (
    access_review,
    advice,
    bulk,
    condition_editor,
    conditions,
    grid,
    keys,
    lists,
    policy_file,
    proposal,
    seen,
    settings,
    snippets,
    switches,
    trial,
)
from approvals.views.agents.holders import telling_if_retired


def _shared(kind: str) -> list[URLPattern]:
    """No name starts with a dash, so `-` is free for pages that are about none."""
    one, options = f"{kind}s/<str:name>/", {"kind": kind}
    patterns = [
        path(f"{kind}s/-/new/", lists.create, options, name=f"{kind}-new"),
        path(one, grid.grid, options, name=kind),
        path(f"{one}bulk/", bulk.bulk, options, name=f"{kind}-bulk"),
        path(f"{one}settings/", settings.settings, options, name=f"{kind}-settings"),
        path(f"{one}retire/", settings.retire, options, name=f"{kind}-retire"),
        path(f"{one}rules/", conditions.overview, options, name=f"{kind}-rules"),
    ]
    for section, prefix in (("rules", f"{one}rules/"), ("limits", f"{one}rules/limits/")):
        both = options | {"section": section}
        patterns.append(path(f"{prefix}new/", condition_editor.edit, both, name=f"{kind}-{section}-new"))
        patterns.append(path(f"{prefix}<slug:id>/", condition_editor.edit, both, name=f"{kind}-{section}-edit"))
    return patterns


urlpatterns = [
    path("agents/", lists.agents, name="agents"),
    path("roles/", lists.roles, name="roles"),
    path("agents/-/stop/", switches.stop, name="stop"),
    *_shared("agent"),
    *_shared("role"),
    path("agents/<str:name>/pause/", switches.pause, name="agent-pause"),
    path("agents/<str:name>/restore/", settings.restore, name="agent-restore"),
    path("agents/<str:name>/grants/<int:grant_id>/end/", switches.end_grant, name="agent-grant-end"),
    path("agents/<str:name>/listing/", seen.listing, name="agent-listing"),
    path("agents/<str:name>/try/", trial.trial, name="agent-try"),
    path("agents/<str:name>/keys/", keys.keys, name="agent-keys"),
    path("agents/<str:name>/keys/<int:key_id>/revoke/", keys.revoke, name="agent-key-revoke"),
    path("agents/<str:name>/connect/", snippets.connect, name="agent-connect"),
    path("agents/<str:name>/advice/", advice.advice, name="agent-advice"),
    path("agents/<str:name>/proposal/", proposal.proposal, name="agent-proposal"),
    path("settings/policy/", policy_file.policy_file, name="policy-file"),
    path("settings/policy/download/", policy_file.download, name="policy-download"),
    path("settings/policy/second-person/", policy_file.second_person, name="second-person"),
    path("access/", access_review.listing, name="access-review"),
    path("access/review.csv", access_review.download, name="access-review-csv"),
    path("access/-/ask/", access_review.ask_owners, name="access-review-ask"),
    path("access/<str:name>/", access_review.agent, name="agent-access"),
]
for pattern in urlpatterns:
    pattern.callback = telling_if_retired(pattern.callback)
