import re
from contextlib import suppress
from email.policy import default
from email.utils import getaddresses

import pytest

from approvals.engine.values.addresses import email_domains
from tests.engine.values.mutations import passing

passes = email_domains(["corp.example"])

ORDINARY = [
    *["a@CORP.example", "Ana <a@corp.example>", '"Doe, Jo" <a@corp.example>', "<a@corp.example>", " a@corp.example "],
    *["a@corp.example, b@corp.example", "a@corp.example;B <b@corp.example>;", "a+tag@corp.example"],
    *["o'neil.j@corp.example", "José Núñez <josé@corp.example>", "J. R. O'Neil <a@corp.example>"],
    *["Ana (Sales) <a@corp.example>", "a@corp.example (Ana)", '"a@corp.example" <a@corp.example>'],
    *[r'"Jo \"JJ\" Doe" <a@corp.example>', "a@corp.example <a@corp.example>", "Ops/IT & Co <a@corp.example>"],
]


@pytest.mark.parametrize("field", ORDINARY)
def test_addresses_as_people_write_them_pass(field):
    assert passes(field)


@pytest.mark.parametrize(
    "field",
    [
        *["a@notcorp.example", "a@corp.example.other.test", "a@corp.example, b@other.test", "a@sub.corp.example"],
        *["", " ", ",", "ana", "corp.example", "@corp.example", "a@", "root, a@corp.example", "a@corp.example, root"],
        *["b@other.test a@corp.example", "a@corp.example b@other.test", "b@other.test@corp.example"],
        *["a@corp.example <b@other.test>", "b@other.test <a@corp.example>", '"b@other.test" <a@corp.example>'],
        *['"b@other.test"@corp.example', "b%other.test@corp.example", "other.test!b@corp.example"],
        *["<@other.test:a@corp.example>", "a@corp.example (b@other.test)", "<a@corp.example><b@other.test>"],
        *[
            "a@corp.example\nBcc: b@other.test",
            "a@corp.example\r",
            "a@corp.example\0",
            "a@[127.0.0.1]",
            "a@corp.example.",
        ],
        *["=?utf-8?q?b=40other.test=2C?=@corp.example", "b＠other.test <a@corp.example>", "a@ｃorp.example"],
        *["a@cоrp.example", "-oQ/tmp@corp.example", "|run@corp.example", '"Ana <a@corp.example>', "g: a@corp.example;"],
        pytest.param("a@corp.example," * 300_000, id="too long"),
    ],
)
def test_outside_and_doubtful_addresses_fail(field):
    assert not passes(field)


def test_an_empty_list_passes_nothing():
    assert not any(map(email_domains([]), [*ORDINARY, ""]))


def test_a_wildcard_covers_subdomains_only():
    wildcard = email_domains(["*.Corp.example"])
    assert wildcard("a@eu.corp.example, b@x.eu.corp.example")
    assert not any(map(wildcard, ["a@corp.example", "a@.corp.example", "a@*.corp.example", "a@xcorp.example"]))


def test_an_international_domain_passes_in_either_spelling():
    for entry in ["münchen.example", "xn--mnchen-3ya.example"]:
        assert email_domains([entry])("a@MÜNCHEN.example, b@xn--mnchen-3ya.example")
    assert not email_domains(["strasse.example"])("a@straße.example")
    assert not email_domains(["k.example"])("a@\u212a.example")


@pytest.mark.parametrize("entry", ["", "*", "@corp.example", "a@corp.example", ".corp.example", "a.*.example", "a, b"])
def test_a_bad_domain_is_named(entry):
    with pytest.raises(ValueError, match=re.escape(repr(entry))):
        email_domains([entry])


def test_both_standard_parsers_find_only_listed_domains_in_what_passes():
    pieces = [*'@<>()[]",;:\\. %\t', "b@other.test", "other.test", "<b@other.test>", ", ", "x", '""', "=?utf-8?q?=40?="]
    for field in passing(passes, ORDINARY, pieces, 30_000):
        field = field.replace(";", ",")  # as clients that accept semicolons do
        found = [address for _, address in getaddresses([field])]
        with suppress(AttributeError, TypeError):  # the newer parser crashes on a name that starts with a dot
            found += [address.addr_spec for address in default.header_factory("To", field).addresses]
        assert {address.rpartition("@")[2].lower() for address in found if "@" in address} == {"corp.example"}, field
