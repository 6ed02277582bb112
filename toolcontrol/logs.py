"""Keeps personal links, and other people's control characters, out of the log."""

import logging
import re

from approvals.formats.text import visible

_LINK = re.compile(r"(/(?:approve|setup|invitation|key)/)[^\s/'\"]+")


class SafeFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return visible(super().formatMessage(record))

    def format(self, record: logging.LogRecord) -> str:
        return _LINK.sub(r"\1…", visible(super().format(record), keep="\n"))
