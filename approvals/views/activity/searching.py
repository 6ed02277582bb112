"""Finds calls by their arguments, people and ids. What a page hides is never matched."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_

from django.core.exceptions import ValidationError
from django.db.models import Exists, ExpressionWrapper, F, Func, OuterRef, Q, TextField, Value
from django.db.models.fields import BooleanField
from django.db.models.functions import Coalesce, Length
from django.db.models.lookups import Contains, IContains, In
from django.utils.translation import gettext as _

from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.engine import hiding, secrets
from approvals.engine.tools import Catalogue
from approvals.formats import codec
from approvals.views.activity.paging import Calls, Place, Search

MAX_TERMS = 8
# How many calls with secrets one request reads for itself, and how many characters of them.
SIEVED_CALLS, SIEVED_CHARACTERS = 1000, 2_000_000

_PLAIN = (
    *("source", "tool_name", "asked_as", "call_id", "run", "traceparent"),
    *("key_prefix", "on_behalf_of", "justification"),
)
_JSON = ("context", "edited_arguments", "arguments")
_TEXT = Func(
    *(Coalesce(column, Value(""), output_field=TextField()) for column in (*_PLAIN, *_JSON)),
    template="(%(expressions)s)",
    arg_joiner=" || '\n' || ",
    output_field=TextField(),
)
_START_OF_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]*", re.IGNORECASE)


def terms_in(text: str) -> list[str]:
    """Words, and phrases in double quotes."""
    terms = [phrase or word for phrase, word in re.findall(r'"([^"]+)"(?!\S)|(\S+)', text)]
    if len(terms) > MAX_TERMS:
        raise ValidationError(_("Give up to 8 words, or put a longer phrase in double quotes."))
    return terms


def narrow(actor: Actor, search: Search, terms: list[str], catalogue: Catalogue) -> Search:
    """To the calls that have every term."""
    if not terms:
        return search
    if len(terms) == 1 and (named := _call_with_id(actor, terms[0])):
        return replace(search, along=search.along.filter(pk=named))
    found = reduce(and_, (contains(_TEXT, term) | _beside_text(actor, term) for term in terms))
    return Search(search.along, search.others & found, _Sieve(actor, terms, catalogue))


def contains(text: str | Func, term: str) -> Q:
    """In any letter case, and as JSON would write it. SQLite folds only the case of ASCII letters."""
    cases = {term, term.lower(), term.upper(), term.title()}
    # Bytes, too, fold only ASCII, which leaves no two spellings that a database would take for the same.
    spellings = sorted({spelling.encode().lower().decode() for case in cases for spelling in _spellings(case)})
    return reduce(or_, (Q(IContains(F(text) if isinstance(text, str) else text, each)) for each in spellings))


def secret_names(tool_id: int | None, catalogue: Catalogue) -> frozenset[str]:
    """The arguments that pages hide. A call that reached no tool has every tool's."""
    return catalogue.by_id.get(tool_id or 0, catalogue).secret_arguments


def _spellings(term: str) -> set[str]:
    return {term, codec.dumps(term)[1:-1]}


def _call_with_id(actor: Actor, term: str) -> int | None:
    try:
        return scoped.calls(actor).filter(uuid=term).values_list("pk", flat=True).first()
    except ValidationError:
        return None


def _beside_text(actor: Actor, term: str) -> Q:
    """In its agent's name, its own id, its votes, the grant that covered it, or a repeat's call id."""
    voted = contains("person__email", term) | contains("person__name", term) | contains("comment", term)
    votes = scoped.votes(actor).filter(voted, hold=OuterRef("pk"))
    repeats = scoped.events(actor).filter(contains("detail", term), call=OuterRef("pk"), kind="call.joined")
    grants = scoped.grants(actor).filter(
        contains("votes", term),
        Q(fingerprint="") | Q(fingerprint=OuterRef("fingerprint")),
        agent=OuterRef("agent"),
        tool=OuterRef("tool"),
        created_at__lte=OuterRef("allowed_at"),
        expires_at__gte=OuterRef("allowed_at"),
    )
    found = Q(decision="pending") & (Q(Exists(votes)) | Q(Exists(repeats)))
    found |= (Q(reason="granted") | Q(decision="pending")) & Q(Exists(grants))
    found |= Q(agent__in=scoped.agents(actor).filter(contains("name", term)))
    return found | Q(uuid__istartswith=term) if _START_OF_ID.fullmatch(term) else found


@dataclass(frozen=True)
class _Sieve:
    """The database would match a marker's digest, and a value that was stored before it was named a secret."""

    actor: Actor
    terms: list[str]
    catalogue: Catalogue

    def __call__(self, calls: Calls) -> tuple[list[int], Place | None]:
        with_secrets = [tool.id for tool in self.catalogue.by_id.values() if tool.secret_arguments]
        # Coalesce also hides the tool's index, so that the database keeps to the stretch.
        doubtful = Q(In(Coalesce("tool_id", 0), [0, *with_secrets])) | Q(Contains(_TEXT, "[hidden:"))
        sizes = calls.filter(doubtful).order_by("-created_at", "-pk").values_list("pk", "created_at", Length(_TEXT))
        ids, characters = [], 0
        for pk, at, size in sizes[:SIEVED_CALLS]:
            ids.append(pk)
            characters += size
            if len(ids) == SIEVED_CALLS or characters >= SIEVED_CHARACTERS:
                return self._false_among(ids), Place(at, pk)
        return self._false_among(ids), None

    def _false_among(self, ids: list[int]) -> list[int]:
        beside = {
            f"beside_{n}": ExpressionWrapper(_beside_text(self.actor, t), BooleanField())
            for n, t in enumerate(self.terms)
        }
        false = []
        for row in scoped.calls(self.actor).filter(pk__in=ids).values("pk", "tool_id", *_PLAIN, *_JSON, **beside):
            names = secret_names(row["tool_id"], self.catalogue)
            values = (hiding.without_secrets(row[column], names) for column in _JSON if row[column] is not None)
            text = "\n".join([*(row[column] or "" for column in _PLAIN), *map(codec.dumps, values)])
            visible = secrets.anonymous(text).replace(secrets.HIDDEN, "\n").casefold()
            missing = (name for name, term in zip(beside, self.terms, strict=True) if not _is_in(term, visible))
            if not all(row[name] for name in missing):
                false.append(row["pk"])
        return false


def _is_in(term: str, folded: str) -> bool:
    return any(spelling.casefold() in folded for spelling in _spellings(term))
