from django.urls import path
from django.views.generic import RedirectView

from approvals.views.access import staff
from approvals.views.settings import absence, groups, people, teams, tokens

urlpatterns = [
    path("settings/", staff(RedirectView.as_view(pattern_name="groups")), name="settings"),
    path("settings/groups/", groups.listing, name="groups"),
    path("settings/groups/-/new/", groups.new, name="group-new"),
    path("settings/groups/<name>/", groups.edit, name="group"),
    path("settings/groups/<name>/delete/", groups.delete, name="group-delete"),
    path("settings/people/", people.listing, name="people"),
    path("settings/people/invite/", people.invite, name="person-invite"),
    path("settings/people/<int:pk>/", people.person, name="person"),
    path("settings/people/<int:pk>/away/", absence.of_person, name="person-away"),
    path("account/away/", absence.own, name="away"),
    path("settings/teams/", teams.listing, name="teams"),
    path("settings/teams/-/new/", teams.new, name="team-new"),
    path("settings/teams/<name>/", teams.edit, name="team"),
    path("settings/teams/<name>/delete/", teams.delete, name="team-delete"),
    path("settings/tokens/", tokens.listing, name="tokens"),
    path("settings/tokens/<int:pk>/revoke/", tokens.revoke, name="token-revoke"),
]
