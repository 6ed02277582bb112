from django.urls import path

from approvals.views.overview import page

urlpatterns = [
    path("", page.overview, name="overview"),
    path("first-call/", page.first_call, name="first-call"),
]
