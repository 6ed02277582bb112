import json
import logging
import sys

import pytest

from toolcontrol.logs import JsonFormatter, TextFormatter

KEY, ARGUMENT = "tc_0123abcde_" + "5e" * 24, "a-private-argument"


@pytest.fixture
def record():
    try:
        raise ValueError(f"Failing row contains {ARGUMENT}")
    except ValueError as error:
        values = KEY, "/approve/0ff1ce/", "\x1b[2J\nforged", error
        return logging.LogRecord("test", logging.ERROR, "", 0, "%s at %s: %s raised %r", values, sys.exc_info())


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
def test_a_log_line_holds_no_key_link_argument_or_control_character(record, formatter):
    line = formatter.format(record)
    assert not any(secret in line for secret in ("5e5e", "0ff1ce", ARGUMENT, "\x1b", "\nforged"))
    assert all(clue in line for clue in ("tc_0123abcde", "ValueError", "test_logs.py"))


def test_a_json_line_is_one_object(record):
    assert list(json.loads(JsonFormatter().format(record))) == ["time", "level", "logger", "message", "exception"]
