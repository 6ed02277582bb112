from django.urls import path

from approvals.views.activity import calls, exports, integrity, log, runs, story, versions

urlpatterns = [
    path("activity/", calls.calls, name="activity"),
    path("activity/calls.csv", exports.calls, {"extension": "csv"}, name="calls-csv"),
    path("activity/calls.jsonl", exports.calls, {"extension": "jsonl"}, name="calls-jsonl"),
    path("activity/calls/<uuid:uuid>/", story.call, name="call"),
    path("activity/calls/<uuid:uuid>/run/", runs.run, name="run"),
    path("activity/changes/", log.changes, name="changes"),
    path("activity/changes.csv", exports.changes, {"extension": "csv"}, name="changes-csv"),
    path("activity/changes.jsonl", exports.changes, {"extension": "jsonl"}, name="changes-jsonl"),
    path("activity/versions/", versions.listing, name="versions"),
    path("activity/versions/<int:number>/", versions.version, name="version"),
    path("activity/versions/<int:number>/restore/", versions.restore, name="version-restore"),
    path("activity/integrity/", integrity.integrity, name="integrity"),
]
