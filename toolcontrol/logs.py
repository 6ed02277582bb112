"""Log lines that hold no key, personal link or argument, and none of other people's control characters."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

from approvals.formats.text import visible

_LINK = re.compile(r"(/(?:approve|setup|invitation|key)/)[^\s/'\"]+")
_KEY = re.compile(r"(tc_[0-9a-f]{9})_[0-9a-f]+")


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        return f"{entry['time']} {entry['level']} {entry['message']}\n{entry.get('exception', '')}".rstrip()


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record))


def _entry(record: logging.LogRecord) -> dict[str, str]:
    error = record.exc_info[1] if record.exc_info else None
    message = record.getMessage().strip()
    if error:
        # An exception's text can quote a row or a value, and Celery repeats it in its own message.
        message = message.replace(repr(error), type(error).__name__)
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _KEY.sub(r"\1…", _LINK.sub(r"\1…", visible(message))),
    }
    return entry | ({"exception": _stack(error)} if error else {})


def _stack(error: BaseException) -> str:
    cause = f" from {type(error.__cause__).__name__}" if error.__cause__ else ""
    return "".join(traceback.format_tb(error.__traceback__)) + f"{type(error).__module__}.{type(error).__name__}{cause}"
