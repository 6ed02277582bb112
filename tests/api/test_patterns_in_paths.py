"""Many file tools expand braces and wildcards, which must not carry a path out of its folder or into a closed one."""

import pytest

from approvals.engine.values.paths import not_under, under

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
