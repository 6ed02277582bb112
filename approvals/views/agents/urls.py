from django.urls import path

from approvals.views.agents import switches

urlpatterns = [path("agents/-/stop/", switches.stop, name="stop")]
