"""The pages. The runtime API is answered ahead of Django: see asgi.py."""

from django.urls import include, path

urlpatterns = [path("", include("approvals.views.urls"))]
