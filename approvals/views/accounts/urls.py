from allauth.account import views as account
from django.urls import path

from approvals.views.access import public

urlpatterns = [
    path("account/login/", public(account.LoginView.as_view()), name="account_login"),
    path("account/logout/", public(account.LogoutView.as_view()), name="account_logout"),
]
