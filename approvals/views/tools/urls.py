from django.urls import path

from approvals.views.tools import importing, listing, page, review, sharing, sources, unknown

urlpatterns = [
    path("tools/", listing.tools, name="tools"),
    path("tools/import/", importing.import_tools, name="tools-import"),
    path("tools/review/", review.review, name="tools-review"),
    path("tools/unknown/", unknown.unknown, name="tools-unknown"),
    path("tools/connect/", sources.connect, name="tools-connect"),
    path("tools/sources/", sources.sources, name="sources"),
    path("tools/sources/<slug:name>/", sources.source, name="source"),
    path("tools/sources/<slug:name>/sharing/", sharing.sharing, name="source-sharing"),
    path("tools/sources/<slug:name>/sync/", sources.sync, name="source-sync"),
    path("tools/sources/<slug:name>/relay/", sources.relay, name="source-relay"),
    path("tools/sources/<slug:name>/disconnect/", sources.disconnect, name="source-disconnect"),
    path("tools/sources/<slug:name>/remove/", sources.remove, name="source-remove"),
    path("tools/<int:pk>/", page.tool, name="tool"),
]
