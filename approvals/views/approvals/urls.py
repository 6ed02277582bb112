from django.urls import path

from approvals.views.approvals import approve, history, inbox, policy_changes

urlpatterns = [
    path("approve/<slug:token>/", approve.by_link, name="approve"),
    path("approve/<slug:token>/edit/", approve.by_link, {"editing": True}, name="approve-edit"),
    path("approvals/", inbox.waiting, name="inbox"),
    path("approvals/others/", inbox.others, name="inbox-others"),
    path("approvals/history/", history.answers, name="inbox-history"),
    path("approvals/changes/", policy_changes.listing, name="change-requests"),
    path("approvals/changes/<uuid:uuid>/", policy_changes.one, name="change-request"),
    path("approvals/<uuid:call_id>/", approve.by_id, name="approval"),
    path("approvals/<uuid:call_id>/edit/", approve.by_id, {"editing": True}, name="approval-edit"),
]
