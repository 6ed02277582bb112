"""Finds credentials inside text, such as a shell command.

What is found gets hidden from approvers, so it is never more than one word that neither a shell nor a URL would split.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import re2

from approvals.formats.secret_names import is_secret_name

Span = tuple[int, int]

# Their issuers give these a prefix so that they can be recognised.
_ISSUED = r"""
    gh[pousr]_[A-Za-z0-9]{20,} github_pat_\w{22,} gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}
    sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,} sk-[A-Za-z0-9]{20,} xai-[A-Za-z0-9]{40,} gsk_[A-Za-z0-9]{40,}
    [sr]k_(?:live|test)_[A-Za-z0-9]{10,} whsec_[A-Za-z0-9+/]{24,}={0,2} sq0(?:atp|csp)-[\w-]{22,}
    xox[a-z]-[A-Za-z0-9-]{10,} xapp-[A-Za-z0-9-]{10,} (?:AKIA|ASIA)[0-9A-Z]{16}
    AIza[\w-]{30,} ya29\.[\w-]{20,} GOCSPX-[\w-]{20,} npm_[A-Za-z0-9]{30,} pypi-Ag[\w-]{30,} hf_[A-Za-z0-9]{30,}
    SG\.[\w-]{16,}\.[\w-]{32,} do[por]_v1_[0-9a-f]{40,} shp(?:at|ca|pa|ss)_[0-9a-f]{32} hv[sb]\.[\w-]{24,}
    lin_api_[A-Za-z0-9]{30,} ntn_[A-Za-z0-9]{30,} dckr_pat_[\w-]{20,} dapi[0-9a-f]{32} sbp_[0-9a-f]{40}
    ATATT[\w=-]{40,} tskey-[A-Za-z0-9-]{20,} glsa_\w{32,} AGE-SECRET-KEY-1[0-9A-Z]{50,} tc_[0-9a-f]{9}_[0-9a-f]{48}
    tca_[0-9a-f]{8}_[0-9a-f]{48}
    eyJ[\w-]{10,}\.eyJ[\w-]{4,}\.[\w-]{10,}
""".split()  # noqa: SIM905

_WORD = r"[\w+=!#%^@~./$-]{6,}"
_MAYBE_QUOTE = r"""(?:\\*["'])?"""
_NAME = r"[\w.-]{0,60}(?i:pass\w{0,6}|pwd|secret|token|key|credentials?|authorization|cookie|jwt)"
_HEADER = rf"(?i:authorization){_MAYBE_QUOTE} {{0,3}}[:=] {{0,3}}{_MAYBE_QUOTE}"
# An assignment that starts a shell command, and a script in which every quote so far has plainly been closed.
_ASSIGNED = rf"(?:^|[\n;&|] *)(?:export )?({_NAME})="
_CLOSED_QUOTES = re.compile(r"""(?:[^'"\\#<]|'[^']*'|"[^"\\]*")*+""")
_LONGEST_SCRIPT = 5000
_PEM_BREAK = r"(?:\s|\\+[rn]){1,20}"


@dataclass(frozen=True)
class _Shape:
    # Its last group is the credential.
    pattern: str
    # Takes the groups.
    confirms: Callable[..., bool] = lambda *groups: True
    # Whether it is a value between quotes, which counts only if those really are its quotes.
    quoted: bool = False


def looks_random(word: str) -> bool:
    """Tells a credential from the variable, path, host or plain word that can stand in the same place."""
    if not re.fullmatch(_WORD, word, re.ASCII) or word.startswith(("/", "~", ".", "-", "$", "%", "@")):
        return False
    if not (re.search("[0-9]", word) and re.search("[A-Za-z]", word)):
        return False
    if "." in word or "/" in word:
        return len(re.findall("[a-z][A-Z0-9]|[0-9][A-Za-z]", word)) >= 5 and not re.search(r"\.[a-z]{2,6}(/|$)", word)
    return True


def _is_credential(name: str, value: str) -> bool:
    return is_secret_name(name) and looks_random(value)


def _is_password(name: str, value: str) -> bool:
    """Between quotes it can hold any sign."""
    return _is_credential(name, re.sub(r"[&*()?,:;<>|\[\]{}]", "!", value))


_SHAPES = [
    _Shape(rf"(?:\b|\\[nt]|%[0-9A-F]{{2}})({'|'.join(_ISSUED)})"),
    _Shape(r"hooks\.slack\.com/services/\w{1,20}/\w{1,20}/([A-Za-z0-9]{20,})"),
    _Shape(r"discord(?:app)?\.com/api/webhooks/[0-9]{1,25}/([\w-]{40,})"),
    _Shape(r"(?:\b|bot)[0-9]{8,12}:(AA[\w-]{32,})"),
    # Another installation's personal link is a credential too.
    _Shape(r"/(?:approve|invitation|setup)/([0-9a-f]{48})\b"),
    _Shape(
        rf"PRIVATE KEY(?: BLOCK)?-----{_PEM_BREAK}"
        rf"((?:[A-Za-z0-9+/]{{60,}}={{0,2}}{_PEM_BREAK})*[A-Za-z0-9+/]*[A-Z0-9=][A-Za-z0-9+/=]*)",
        # A path can be padded with slashes until it passes for a line of a key.
        lambda body: len(body) >= 60 and "/" * 8 not in body,
    ),
    _Shape(r"[A-Za-z]://[\w.%+~-]{0,200}:([\w+=!%^~.,*$-]+)@", lambda password: not password.startswith("$")),
    # In a web address, # or / would end the host. A database's client refuses them, so there they hide nothing.
    _Shape(r"(?:sql|postgres|redis|mongodb|amqp)[\w+]{0,12}://[\w.%+~-]{0,200}:([\w+=!%^~.,*#/-]+)@"),
    _Shape(r"https?://([A-Za-z0-9_-]{20,})@", looks_random),
    _Shape(r"[?&](?i:sig|signature|x-amz-signature|x-goog-signature)=([\w%+/=-]{20,})"),
    _Shape(rf"{_HEADER}(?i:bearer) +([\w-]{{16,}})"),
    _Shape(rf"{_ASSIGNED}'([^'\s]{{6,}})'", _is_password, quoted=True),
    _Shape(rf'{_ASSIGNED}"([^"\s$`\\]{{6,}})"', _is_password, quoted=True),
    _Shape(rf"\baws configure set ({_NAME}) +({_WORD})", _is_credential),
    _Shape(
        rf"\b(?:docker login [^\n;|&]{{0,200}}?-p|redis-cli [^\n;|&]{{0,200}}?-a) {_MAYBE_QUOTE}({_WORD})", looks_random
    ),
    _Shape(rf"\b(?i:bearer) +({_WORD})", looks_random),
    _Shape(rf"{_HEADER}(?i:basic) +([A-Za-z0-9+/]{{8,}}={{0,2}})"),
    _Shape(rf"{_HEADER}[A-Za-z-]{{3,20}} +({_WORD})", looks_random),
    _Shape(rf"(?:^|\s)(?:-u|--user)[ =]{_MAYBE_QUOTE}[\w.@+-]{{1,200}}:({_WORD})", looks_random),
    _Shape(rf"\b(?:mysql\w{{0,6}} [^\n;|&]{{0,200}}?|sshpass )-p ?{_MAYBE_QUOTE}({_WORD})", looks_random),
    _Shape(rf"\b(?i:password|identified by) +'({_WORD})'", looks_random),
    _Shape(
        rf"({_NAME}){_MAYBE_QUOTE} {{0,3}}[:=] {{0,3}}{_MAYBE_QUOTE}({_WORD}\(?)",
        _is_credential,
    ),
    _Shape(rf"--({_NAME}) +{_MAYBE_QUOTE}({_WORD})", _is_credential),
]
_COMPILED = [re2.compile(shape.pattern) for shape in _SHAPES]
# One pass says which shapes are worth a closer look, and for most text that is none.
_ANY = re2.Set.SearchSet()
for _shape in _SHAPES:
    _ANY.Add(_shape.pattern)
_ANY.Compile()


def may_be_in(text: str) -> bool:
    return bool(_ANY.Match(text))


def find(text: str) -> Iterator[Span]:
    """They come in no order, and can overlap."""
    around = _Surroundings(text)
    for index in _ANY.Match(text) or ():
        shape = _SHAPES[index]
        for match in _COMPILED[index].finditer(text):
            groups = match.groups()
            start, end = match.span(len(groups))
            if not shape.confirms(*groups):
                continue
            if not shape.quoted:
                yield start, start + around.value_length(start, end)
            elif start < _LONGEST_SCRIPT and _CLOSED_QUOTES.fullmatch(text, 0, start - 1):
                yield start, end


@dataclass
class _Surroundings:
    text: str

    def value_length(self, start: int, end: int) -> int:
        """How much of a word can be hidden without hiding what a shell, a URL or SQL reads as more than a value."""
        word, before = self.text[start:end], self.text[max(0, start - 300) : start]
        # A variable can hold a space, which would make several words of this one.
        stops = [found.start() for found in re.finditer(r"\$([A-Za-z_]\w*)", word) if found[1] in self._variables]
        if "@" in word and re.search(r"://[^\s/?]*$", before):
            stops.append(word.index("@"))
        if not before.endswith(("'", '"')) and (comment := re.search("--|#", word)) and self._is_sql:
            stops.append(comment.start())
        return min(stops, default=len(word))

    @cached_property
    def _variables(self) -> set[str]:
        return {"IFS", *re.findall(r"\b(\w++)=", self.text)}

    @cached_property
    def _is_sql(self) -> bool:
        return re.search(r"(?i)\b(?:set|where)\b", self.text) is not None
