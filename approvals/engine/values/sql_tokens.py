"""Splits SQL into statements, refusing text whose strings and comments a database may delimit differently."""

import re
from functools import cache

from sqlglot.dialects.dialect import Dialect
from sqlglot.tokens import Token, Tokenizer, TokenType

# Elsewhere a setting or a prefix decides whether a backslash escapes a quote.
_FIXED_ESCAPES = frozenset(["bigquery", "fabric", "oracle", "presto", "snowflake", "sqlite", "trino", "tsql"])
_ESCAPED_QUOTE = re.compile(r"""\\['"`]""")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
# Comments that end at the same place everywhere and hold no code: not nested, /*! executable */ or /*+ hints */.
_LINE = r"[^\r\n]*(?:\r?\n|\Z)"
_BLOCK = r"/\*(?![!+]|[Mm]!)(?:(?!/\*|\*/)[\s\S])*\*/"
_GAP = re.compile(rf"(?:[ \t\r\n]|(?:--|#|//){_LINE}|{_BLOCK})*")
_GENERIC_GAP = re.compile(rf"(?:[ \t\r\n]|--(?=[ \t\r\n]|\Z){_LINE}|{_BLOCK})*")
# Starts a comment or a string in some databases only.
_DIALECT_SPECIFIC = re.compile(r"""'''|\"\"\"|[^'"]*(?:[#`]|\$(?![0-9]+\Z))""")
_ORACLE_QUOTE = re.compile(r"(?i)n?q'")


class Unjudged(Exception):
    """The SQL could do anything."""


def statements(text: str, dialect: str) -> list[list[Token]]:
    if _CONTROL.search(text) or (dialect not in _FIXED_ESCAPES and _ESCAPED_QUOTE.search(text)):
        raise Unjudged
    gap = _GAP if dialect else _GENERIC_GAP
    found: list[list[Token]] = [[]]
    end = 0
    bracketed = False
    for token in _tokenizer(dialect)(dialect).tokenize(text):
        written = text[token.start : token.end + 1]
        if token.start < end or not gap.fullmatch(text, end, token.start) or written.startswith("/*"):
            raise Unjudged
        if _ORACLE_QUOTE.match(text, token.start):
            raise Unjudged
        if not dialect:
            if _DIALECT_SPECIFIC.match(written) or text.startswith("//", token.start):
                raise Unjudged
            # SQLite and SQL Server end a [name] at the first ], even one that looks quoted or commented out.
            if bracketed and written != "]" and "]" in text[end : token.end + 1]:
                raise Unjudged
            bracketed = written == "[" or (bracketed and written != "]")
        end = token.end + 1
        if token.token_type == TokenType.SEMICOLON:
            found.append([])
        else:
            token.comments = []  # sqlglot takes instructions from comments
            found[-1].append(token)
    if not gap.fullmatch(text, end):
        raise Unjudged
    return [tokens for tokens in found if tokens]


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    """The dialect's tokenizer, kept from swallowing what follows EXPLAIN, SHOW or REPLACE as one string."""
    return type("WholeTokenizer", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})
