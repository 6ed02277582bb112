"""The admin API and the pages. The runtime API is answered ahead of Django: see asgi.py."""

from django.urls import include, path

urlpatterns = [
    path("api/admin/v1/", include("approvals.api.admin.urls", namespace="admin-api")),
    path("", include("approvals.views.urls")),
]
handler400 = "approvals.views.failures.bad_request"
handler500 = "approvals.views.failures.server_error"
