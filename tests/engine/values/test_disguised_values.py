"""Values that lead somewhere else once a tool has expanded or normalised them."""

import pytest

from approvals.engine.values.addresses import email_domains
from approvals.engine.values.paths import not_under, under
from approvals.engine.values.urls import hosts

inside, outside = under(["/srv/docs"], "/srv/docs"), not_under(["/srv/keys"], "/srv/docs")


@pytest.mark.parametrize(
    "path",
    [
        *["{..,a}/keys", "/srv/docs/.{.,a}/keys", "{,a}/srv/keys", "{/srv/keys,a}", "{a/b,c}/../../keys"],
        *["a/{,b}/../../keys", "{{a},..}/keys", "{a},..}/keys", "**/../keys", ".*/keys", ".?/keys", ".[.]/keys"],
        *[".[!a]*/keys", "..*/keys", "{.,a}*/keys", "{a,b}" * 30],
    ],
)
def test_a_pattern_that_can_reach_another_folder_fails(path):
    assert not inside(path)
    assert not outside(path, True)


@pytest.mark.parametrize(
    "path",
    [
        "**/*.{md,txt}",
        "{src,tests}/**",
        "{a,b}/{c,d}/{e,f}",
        "{7B2A-11}/a, b.md",
        "../docs/*",
        ".git*",
        ".[!.]*",
        "...",
    ],
)
def test_a_pattern_that_stays_in_its_folder_passes(path):
    assert inside(path)
    assert outside(path, True)


def test_wide_brackets_pass_only_where_real_ones_would():
    passes = email_domains(["corp.example"])
    assert passes("山田（営業） <a@corp.example>")
    assert not passes("a@corp.example (A）.other.test)")
    assert not passes("＂Ana <a@corp.example>")


@pytest.mark.parametrize("label", ["\u180f", "\u13f2", "\uab88"])
def test_a_host_that_browsers_spell_another_way_fails(label):
    assert not hosts(["*.example.com"])(f"https://{label}.example.com/")
