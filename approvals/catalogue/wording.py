"""What a name, or the opening of a description, says that a tool does."""

import re
from dataclasses import dataclass
from itertools import groupby, takewhile

from approvals.catalogue import vocabulary
from approvals.catalogue.vocabulary import MILD_READS, NOUN_VERBS, RUNNING, VERBS, split_words, word_set

READ = frozenset({"read"})

_KNOWN = {*VERBS, *NOUN_VERBS, *MILD_READS, *RUNNING, *vocabulary.TELLING}
_PREAMBLE = word_set("""
    a agent allow allows an be batch bulk call can endpoint enables function helps it let lets method need should that
    the this to tool use used user users want when which will you
""")
_LABEL = re.compile(r"^\s*(?:\[[^\]\n]{0,60}\]|<\w{1,30}>|[\w ]{1,20} [|-] |(?:purpose|description|summary):)", re.I)
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_NEXT_CLAUSE = re.compile(r"(?:,|/|\b(?:and|or|then)\b) *(?=(\w+)( \w+)?)")
_DETERMINERS = word_set("a all an any each every it its the their them")


@dataclass(frozen=True)
class Reading:
    """The actions that some words point to, the word that says so, and whether that word can mean nothing else."""

    actions: frozenset[str] = frozenset()
    word: str = ""
    sure: bool = False

    @property
    def reads(self) -> bool:
        return self.actions == READ

    @property
    def changes(self) -> bool:
        return bool(self.actions - READ)


def read_name(name: str, *, described_as_reading: bool = False) -> Reading:
    clauses = groupby(split_words(name), vocabulary.CONJUNCTIONS.__contains__)
    readings = [_read_clause(list(words), described_as_reading) for joins, words in clauses if not joins]
    # In `get_tags_and_releases` the second clause is only a noun.
    return _combine(readings[:1] + [reading for reading in readings[1:] if reading.sure])


def read_description(description: str) -> Reading:
    sentence = opening(description)
    tokens = re.findall(r"[^\W\d_]+", sentence)
    words = [token.lower() for token in tokens]
    start = len(list(takewhile(_is_preamble, words)))
    if start == len(words):
        return Reading()
    verb, rest = _stem(words[start]), [_stem(word) for word in words[start + 1 : start + 6]]
    # After "A" or "The" comes a noun, unless it is "A list of".
    if start and words[start - 1] in ("a", "an", "the") and verb != "list":
        return Reading()
    first = _read_verb(verb, rest, tokens[start])
    return _combine([first, *_further_verbs(sentence, words[start])])


def opening(description: str) -> str:
    """The first sentence of prose, without a leading label such as "[Beta]"."""
    sentences = _SENTENCE_END.split(_LABEL.sub("", description[:1000]))
    return next((sentence.strip() for sentence in sentences if sentence.strip()), "")


def _read_clause(words: list[str], described_as_reading: bool) -> Reading:
    verbs = [word for word in words if word in VERBS]
    reads = [word for word in verbs if VERBS[word] == "read"]
    changes = [word for word in verbs if VERBS[word] != "read"]
    if reads and (not changes or (described_as_reading and _names_a_thing(words, verbs))):
        # `close_list` and `flag_as_read` end in a reading word too, so a description may still overrule these.
        return Reading(READ, reads[0], sure=True)
    if changes:
        # The first verb acts, and so does a last one: `upload_delete` deletes an upload.
        verb = changes[-1] if changes[-1] == words[-1] and VERBS[changes[-1]] == "delete" else changes[0]
        return _combine([_read_change(verb, words), *(_read_change(w, words) for w in changes if VERBS[w] == "delete")])
    for word in words:
        if word in MILD_READS:
            return Reading(READ, word)
        if word in NOUN_VERBS or word in vocabulary.STARTING:
            reading = _read_change(word, words)
            if reading.sure or (reading.actions and words[-1] not in vocabulary.VIEWS | MILD_READS):
                return reading
    if words[-1] in vocabulary.VIEWS | MILD_READS and RUNNING.isdisjoint(words):
        return Reading(READ, words[-1])
    return Reading()


def _names_a_thing(words: list[str], verbs: list[str]) -> bool:
    """Whether the changing word is part of what is read, as in `get_update_status` or `change_request_list`."""
    if VERBS[verbs[0]] == "read":
        return verbs[0] not in ("list", "search") or VERBS.get(words[-1], "read") == "read"
    return VERBS[verbs[0]] != "delete" and VERBS[verbs[-1]] == "read" and words.index(verbs[0]) > 0


def _read_change(verb: str, words: list[str]) -> Reading:
    things = [word for word in takewhile(lambda w: w not in vocabulary.PREPOSITIONS, words) if word != verb]
    thing = things[-1].removesuffix("s") if things else ""
    if verb in vocabulary.STARTING and thing in vocabulary.SENT and "draft" not in words:
        return Reading(frozenset({"send"}), f"{verb} {things[-1]}", sure=True)
    action = VERBS.get(verb) or NOUN_VERBS.get(verb)
    return Reading(frozenset({action}), verb, sure=verb in VERBS) if action else Reading()


def _read_verb(verb: str, rest: list[str], written: str) -> Reading:
    """The verb that opens a sentence. There even `merge` or `tag` is seldom a noun."""
    action = VERBS.get(verb) or NOUN_VERBS.get(verb)
    if verb in RUNNING:
        objects = set(takewhile(lambda word: word not in vocabulary.PREPOSITIONS, rest))
        return Reading(READ, written) if objects & {"search", "lookup", "screenshot", "read"} else Reading()
    if action:
        return Reading(frozenset({action}), written, sure=verb in VERBS)
    if verb in MILD_READS or verb in vocabulary.TELLING:
        return Reading(READ, written)
    return Reading()


def _further_verbs(sentence: str, first: str) -> list[Reading]:
    """Changes joined to the first verb: "List, add or remove labels", "Fetches mail and marks it read"."""
    found = []
    chain_end = sentence.lower().find(first) + len(first)
    for match in _NEXT_CLAUSE.finditer(sentence):
        verb = _stem(match[1].lower())
        if verb not in _KNOWN:
            continue
        chained = not sentence[chain_end : match.start()].strip(", ")
        if chained:
            chain_end = match.end(1)
        if (chained or (match[2] or "").strip() in _DETERMINERS) and VERBS.get(verb, "read") != "read":
            found.append(Reading(frozenset({VERBS[verb]}), match[1], sure=True))
    return found


def _combine(readings: list[Reading]) -> Reading:
    lead = next((reading for reading in readings if reading.changes), readings[0] if readings else Reading())
    return Reading(frozenset().union(*(reading.actions for reading in readings)), lead.word, lead.sure)


def _is_preamble(word: str) -> bool:
    return word in _PREAMBLE or (word.endswith("ly") and word not in _KNOWN)


def _stem(word: str) -> str:
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return next((form for form in forms if form in _KNOWN), word)
