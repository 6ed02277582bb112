from django.urls import path

from approvals.views.notices import deliveries, mail, targets

urlpatterns = [
    path("settings/mail/", mail.status, name="mail"),
    path("settings/mail/test/", mail.test, name="mail-test"),
    path("settings/mail/undelivered/", deliveries.act, name="mail-undelivered"),
    path("settings/notices/", targets.listing, name="notices"),
    path("settings/notices/chat/new/", targets.new_chat, name="chat-new"),
    path("settings/notices/webhooks/new/", targets.new_webhook, name="webhook-new"),
    path("settings/notices/<int:pk>/", targets.log, name="target"),
    path("settings/notices/<int:pk>/test/", targets.test, name="target-test"),
    path("settings/notices/<int:pk>/remove/", targets.remove, name="target-remove"),
    path("settings/notices/<int:pk>/undelivered/", deliveries.act, name="target-undelivered"),
]
