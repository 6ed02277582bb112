"""CSV that a spreadsheet shows as it was written, and never obeys."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from approvals.audit.records import json_line
from approvals.formats.codec import Json
from approvals.formats.text import shorten, visible

# Without it, Excel reads UTF-8 as the local code page.
BOM = "\ufeff"
# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows.
MAX_CELL = 16_000
_STARTS_FORMULA = r"(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])"
# Where lists are separated by semicolons, a spreadsheet starts a new cell at each of them.
_NEW_CELL = re.compile(f";{_STARTS_FORMULA}")
# A formula, or text that would be taken for a number or a date and lose digits.
_NOT_TEXT = re.compile(rf"{_STARTS_FORMULA}|[\d .,:/]+([eE][+-]?\d+)?%?\Z|\d+(-\d+){{1,2}}\Z")


def lines(rows: Iterable[Iterable[Json]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([cell(value) for value in row] for row in rows)
    return text.getvalue()


def cell(value: Json) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, dict):
        # JSON has escapes of its own, so it still parses to the same value.
        return shorten(_NEW_CELL.sub(r"\\u003b", json_line(value)), MAX_CELL)
    text = _NEW_CELL.sub(";'", shorten(visible("" if value is None else str(value)), MAX_CELL))
    return f"'{text}" if _NOT_TEXT.match(text) else text
