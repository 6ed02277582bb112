"""A list of addresses, as people type it and as mail programs and spreadsheets copy it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from approvals.engine.fields import email_address
from approvals.formats.text import quote

MOST_MEMBERS = 1000
LONGEST_TEXT = 200_000
# The standard library's parser drops all of a list for one semicolon, and splits Outlook's `Doe, Jane <…>` in two.
_PART = re.compile(
    r"""
      (?P<quoted> "(?:\\.|[^"\\]){0,300}" )
    | (?P<comment> \([^()@]*\) )
    | [<\[(] (?P<bracketed> [^<>\[\]()]*@[^<>\[\]()]* ) [>\])]
    | (?P<end> ; )
    | (?P<word> [^\s,;"<\[(]+ | [^\s,] )
    """,
    re.VERBOSE,
)
# Mail programs put the address, or whatever else the person is called, in front of the bracket.
_BRACKET_NEXT = re.compile(r"\s*<")
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_HEADER = re.compile(r"^(to|cc|bcc|from):", re.I)
# An address that has lost its @, as an item of the list.
_MISTYPED = re.compile(r"[^\s,]{1,254}\.\w{2,}(?=\s*(,|$))")


class LinesInput(forms.Textarea):
    """Its value is a list, so that two people's changes to it can be merged."""

    def value_from_datadict(self, data: Any, files: Mapping[str, Any], name: str) -> list[str]:
        return [line.strip() for text in data.getlist(name) for line in text.splitlines() if line.strip()]

    def format_value(self, value: list[str] | None) -> str:
        return "\n".join(value or ())


class MembersField(forms.Field):
    widget = LinesInput({"rows": 4, "spellcheck": "false", "autocapitalize": "none"})

    def to_python(self, value: list[str] | None) -> list[str]:
        lines, too_many = value or [], forms.ValidationError(_("A group can have up to 1,000 members here."))
        if sum(map(len, lines)) > LONGEST_TEXT:
            raise too_many
        found = list(dict.fromkeys(address for line in lines for address in _addresses(line)))
        if len(found) > MOST_MEMBERS:
            raise too_many
        return found


class ProviderGroups(forms.Field):
    widget = LinesInput({"rows": 2, "spellcheck": "false", "autocapitalize": "none"})

    def __init__(self, effect: Any) -> None:
        help_text = format_lazy("{} {}", _("One on each line."), effect)
        super().__init__(label=_("Groups at the identity provider"), required=False, help_text=help_text)

    def to_python(self, value: list[str] | None) -> list[str]:
        return list(dict.fromkeys(value or ()))


def _addresses(line: str) -> Iterator[str]:
    """Words count as a name only beside an address, so that a mistyped address is refused and never dropped."""
    line = _HEADER.sub("", _INVISIBLE.sub("", line))
    if "@" in line:
        # A spreadsheet's other cells are about the person whose address is in the row.
        line = ";".join(cell for cell in line.split("\t") if "@" in cell or _MISTYPED.match(cell))
    name: list[re.Match[str]] = []
    for part in _PART.finditer(line):
        if part["bracketed"]:
            if mistyped := next((word for word in name if word["word"] and _MISTYPED.match(line, word.start())), None):
                raise _not_an_address(mistyped[0])
            name.clear()
            yield _address(part["bracketed"])
        elif part["end"] or (part["word"] and "@" in part["word"]):
            yield from (_address(word[0]) for word in name)
            name.clear()
            if part["word"] and not _BRACKET_NEXT.match(line, part.end()):
                yield _address(part["word"])
        elif not part["comment"]:
            name.append(part)
    yield from (_address(word[0]) for word in name)


def _address(text: str) -> str:
    try:
        return email_address(text.strip(" '\"").removeprefix("mailto:"))
    except ValueError:
        raise _not_an_address(text) from None


def _not_an_address(text: str) -> forms.ValidationError:
    return forms.ValidationError(_("%s is not an email address.") % quote(text))
