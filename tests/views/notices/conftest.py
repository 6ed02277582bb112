from tests.notifications.conftest import mailbox, receiver, send_through  # noqa: F401
