"""What a piece of SQL would do. sqlglot is slow to import, so it is loaded on first use."""

MAX_SQL = 100_000

_EVERYTHING = frozenset(["read", "write", "send", "delete"])
_OTHER_LANGUAGES = frozenset(["dax", "prql", "tableau"])


def check_dialect(name: str) -> None:
    from sqlglot.dialects.dialect import Dialects

    names = sorted({dialect.value for dialect in Dialects} - _OTHER_LANGUAGES - {""})
    if name and name not in names:
        raise ValueError(f"{name!r} is not a SQL dialect: leave it out, or use one of {', '.join(names)}.")


def sql_actions(text: str, dialect: str) -> frozenset[str]:
    """The actions of all the statements together; all four for anything that cannot be judged."""
    if len(text) > MAX_SQL:
        return _EVERYTHING
    from approvals.engine.values.sql_parsing import statements
    from approvals.engine.values.sql_statements import actions

    try:
        found = frozenset(action for tokens in statements(text, dialect) for action in actions(tokens, text, dialect))
    except Exception:  # on odd input sqlglot also raises RecursionError, IndexError and the like
        return _EVERYTHING
    return found or _EVERYTHING
