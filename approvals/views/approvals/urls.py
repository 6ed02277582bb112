from django.urls import path

from approvals.views.approvals import approve

urlpatterns = [path("approve/<slug:token>/", approve.by_link, name="approve")]
