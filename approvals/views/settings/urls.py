from django.urls import path
from django.views.generic import RedirectView

from approvals.views.access import staff
from approvals.views.settings import groups, people

urlpatterns = [
    path("settings/", staff(RedirectView.as_view(pattern_name="groups")), name="settings"),
    path("settings/groups/", groups.listing, name="groups"),
    path("settings/groups/-/new/", groups.new, name="group-new"),
    path("settings/groups/<name>/", groups.edit, name="group"),
    path("settings/groups/<name>/delete/", groups.delete, name="group-delete"),
    path("settings/people/", people.listing, name="people"),
    path("settings/people/invite/", people.invite, name="person-invite"),
    path("settings/people/<int:pk>/", people.person, name="person"),
]
