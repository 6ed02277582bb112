"""Where mail goes, and what became of it."""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from approvals.notifications import testing
from approvals.views.access import Visit, installation_admins, installation_staff
from approvals.views.notices import deliveries

_MICROSOFT_365 = ("smtp.office365.com", "smtp-legacy.office365.com")


@installation_staff
@require_safe
def status(request: Visit) -> HttpResponse:
    # One by one, so that the password stays behind.
    route = {
        "server": f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}" if settings.EMAIL_URL else "",
        "encryption": "TLS" if settings.EMAIL_USE_SSL else "STARTTLS" if settings.EMAIL_USE_TLS else "",
        "signs_in": bool(settings.EMAIL_HOST_USER),
        "password_is_ending": bool(settings.EMAIL_HOST_USER) and settings.EMAIL_HOST.lower() in _MICROSOFT_365,
        "folder": settings.MAIL_DIR,
        "sender": settings.DEFAULT_FROM_EMAIL,
        "base_url": settings.BASE_URL,
        "local_links": urlsplit(settings.BASE_URL).hostname in ("127.0.0.1", "localhost", "::1"),
    }
    return render(request, "notices/mail.html", {"route": route, **deliveries.lists(request, None)})


@installation_admins
@require_POST
def test(request: Visit) -> HttpResponse:
    testing.send_test_mail(request.actor, request.user)
    if settings.EMAIL_URL:
        messages.success(request, _("A test message to %(email)s is on its way.") % {"email": request.user.email})
    else:
        messages.info(request, _("No mail server is set, so the test message goes to the folder."))
    return redirect("mail")
