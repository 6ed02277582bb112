"""With no mail server, each message becomes a file that a mail program can open."""

import logging
import re
import secrets
from collections.abc import Sequence

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from approvals import clock

logger = logging.getLogger(__name__)


class FolderBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        settings.MAIL_DIR.mkdir(mode=0o700, exist_ok=True)
        for message in email_messages:
            path = settings.MAIL_DIR / f"{clock.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}.eml"
            # Renamed once whole, so that nothing watching the folder reads half a message.
            draft = path.with_name(f".{path.stem}")
            draft.write_bytes(message.message().as_bytes())
            draft.rename(path)
            logger.info("No mail server is set, so the mail to %s is in %s", ", ".join(message.to), path)
            if settings.DEMO:
                for link in re.findall(rf"{re.escape(settings.BASE_URL)}/approve/\S+", str(message.body)):
                    print(f"  Open it as {message.to[0]}: {link}", flush=True)
        return len(email_messages)
