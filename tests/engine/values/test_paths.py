import fnmatch
import ntpath
import posixpath
import re
import unicodedata
from urllib.parse import unquote

import pytest

from approvals.engine.values.paths import not_under, under
from tests.engine.values.mutations import passing

PIECES = ["/", "\\", "..", "/../", "/./", "\\..\\", ".", " ", "~", "%2e", "%2f", "．", "／", "x", "/x", ":", "*", "S"]


@pytest.mark.parametrize("folder", ["/srv/docs", "/srv/docs/", "/srv/x/../docs"])
@pytest.mark.parametrize(
    "path",
    [
        *["/srv/docs", "/srv/docs/", "/srv/docs/a.md", "/srv//docs/./a", "/srv/x/../docs/a", "/srv/docs/..a"],
        *["/srv/docs/résumé.md", "/srv/docs/re\u0301sume\u0301.md", "/srv/docs/報告（１）.md", "/srv/docs/100% done"],
        *["/srv/docs/a%20b", "/srv/docs/~$a.docx", "/srv/docs/12:30.log", "/srv/docs/**/*.md", "/srv/docs/con"],
    ],
)
def test_a_path_at_or_below_the_folder_is_under_it(folder, path):
    assert under([folder], None)(path)


@pytest.mark.parametrize(
    "path",
    [
        *["/srv/docs-old/a", "/srv/docs/../keys", "docs/a", "~/a", "/srv/Docs/a", "/srv/docs/a\0", "7", "", "/srv"],
        *["//srv/docs/a", "/srv/docs/..\\keys", "/srv/docs/%2e%2e/keys", "/srv/docs/．．/keys", "/srv/docs/.. "],
        *[" /srv/docs/a", "/srv/docs/a\n/etc/passwd", "file:///srv/docs/a", "C:/srv/docs/a", "/srv/docs/\ud800"],
        pytest.param("/srv/docs" + "/a" * 3000, id="too long"),
    ],
)
def test_any_other_path_is_not_under_it(path):
    assert not under(["/srv/docs"], None)(path)


@pytest.mark.parametrize("path", ["d:/reports/q1.csv", r"D:\Reports", r"D:\REPORTS\a\..\été.csv", r"D:\Reports\.git"])
def test_a_drive_folder_ignores_case_and_the_kind_of_slash(path):
    assert under([r"D:\Reports"], None)(path)


@pytest.mark.parametrize(
    "path",
    [
        *[r"D:\Reports2\a", r"D:\Reports\..\a", r"D:Reports\a", r"C:\Reports\a", r"\Reports\a", "/Reports/a", "D:"],
        *[r"D:\Reports\.. \a", r"D:\Reports\...\a", r"D:\Reports\a:stream", r"D:\Reports\NUL", r"D:\Reports\com1.txt"],
        *[r"\\?\D:\Reports\a", r"\\.\D:\Reports\a", r"\\host\D$\Reports", r"D:\Reportſ\a", r"D:\Reports\C:\a"],
    ],
)
def test_windows_aliases_are_not_under_a_drive_folder(path):
    assert not under([r"D:\Reports"], None)(path)


def test_a_network_share_can_be_allowed():
    passes = under([r"\\files\team\docs"], None)
    assert passes(r"\\FILES\Team\docs\a.md")
    assert not passes(r"\\files\other\..\team\docs\a.md")
    assert not passes(r"\\files\team\docs\..\a.md")


def test_roots_and_accented_folders_can_be_listed():
    assert under(["/"], None)("/etc/hosts")
    assert under(["C:\\"], None)(r"c:\a")
    assert under([r"D:\Été"], None)(r"d:\éTÉ\a")
    assert under(["/srv/e\u0301"], None)("/srv/e\u0301/a")
    assert not under(["/srv/é"], None)("/srv/e\u0301/a")
    assert not under([], None)("/a")


def test_a_base_resolves_relative_paths_only():
    passes = under(["/srv/repo"], "/srv/repo/")
    assert all(map(passes, [".", "src/a.py", "./-a", "../repo/a", "/srv/repo/a", "é.md"]))
    escapes = [
        "",
        "..",
        "/etc",
        "~/a",
        "$HOME/a",
        "%TEMP%",
        "file:///etc",
        r"C:\a",
        "C:a",
        r"..\a",
        " /etc",
        "--out=/a",
    ]
    assert not any(map(passes, escapes))
    assert under([r"D:\Repo"], r"D:\Repo")(r"src\a.py")
    assert not under([r"D:\Repo"], r"D:\Repo")(r"\a.py")
    assert not_under(["/app/secrets"], "/app")("main.py", False)
    assert not not_under(["/app/secrets"], "/app")("secrets/db", True)


@pytest.mark.parametrize("path", ["/app/main.py", "/app/secrets2", "/app/é", "/app/*.py", "/app/[id]/a", "/tmp/a~1"])
def test_a_path_elsewhere_is_outside_the_folder(path):
    assert not_under(["/app/secrets"], None)(path, False)


@pytest.mark.parametrize(
    "path",
    [
        *["/app/secrets", "/app/Secrets/db", "/app/x/../secrets", "secrets/db", "//app/secrets", "~/a", "", r"C:\a"],
        *["/app/ſecrets", "/app/sec\u200crets", "/app/%73ecrets", "/app/secrets ", r"/app\secrets", "/../app/secrets"],
        *["/app/sec*/db", "/app/**/db", "/app/{x,secrets}/db", "/app/[^x]ecrets", "/app/secrets\0", "file:///a"],
    ],
)
def test_no_spelling_of_the_folder_is_outside_it(path):
    assert not not_under(["/app/secrets"], None)(path, True)


@pytest.mark.parametrize("parent", ["/app", "/APP/", "/", "/app/secrets/..", "/a*"])
def test_a_parent_may_be_read_but_not_changed(parent):
    passes = not_under(["/app/secrets"], None)
    assert passes(parent, True)
    assert not passes(parent, False)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_both_normal_forms_name_the_closed_folder(form):
    for folder in ["/clés", "/cle\u0301s"]:
        assert not not_under([folder], None)(unicodedata.normalize(form, "/CLÉS/a"), True)


@pytest.mark.parametrize(
    "path",
    [
        *["d:/payroll files/q1.csv", r"D:\PAYROL~1\q1.csv", r"D:\PA3F2B~1", r"D:\Payroll Files.\a", r"D:Payroll Files"],
        *[r"D:\Payroll Files \a", r"D:\Payroll Files::$INDEX_ALLOCATION\a", r"\\?\D:\Payroll Files", r"D:\Payroll<"],
        *[r"\\localhost\D$\Payroll Files", r"\Payroll Files", "/Payroll Files/a", "/mnt/d/Payroll Files"],
    ],
)
def test_no_windows_alias_is_outside_the_folder(path):
    passes = not_under([r"D:\Payroll Files"], None)
    assert passes(r"D:\Other\a", False)
    assert passes(r"C:\Users\RUNNER~1\a", False)
    assert not passes(path, True)


@pytest.mark.parametrize("build", [under, not_under])
@pytest.mark.parametrize("folder", ["", "docs", "~/docs", "D:docs", "/srv/*", "/srv/a\0", "/srv/a ", r"\\?\D:\a"])
def test_a_bad_folder_is_named(build, folder):
    with pytest.raises(ValueError, match=re.escape(repr(folder))):
        build(["/srv", folder], None)


def test_a_relative_base_and_unguardable_folders_are_refused():
    with pytest.raises(ValueError, match="'repo'"):
        under(["/srv"], "repo")
    with pytest.raises(ValueError, match="network share"):
        not_under([r"\\files\team"], None)
    with pytest.raises(ValueError, match="short name"):
        not_under([r"C:\PROGRA~1"], None)


def readings(value):
    return [value, value.strip(), unquote(value), unicodedata.normalize("NFKC", value)]


@pytest.mark.parametrize(("system", "base"), [(posixpath, "/s/d"), (ntpath, "d:\\s\\d")])
def test_the_standard_library_agrees_that_what_passes_is_inside(system, base):
    for value in passing(under([base], base), [base + "/a/b", "a/b"], PIECES, 8000):
        for reading in readings(value):
            path = system.normcase(system.normpath(system.join(base, reading)))
            assert system.commonpath([path, base]) == base, value


@pytest.mark.parametrize(("system", "base"), [(posixpath, "/a"), (ntpath, "d:\\a")])
def test_the_standard_library_agrees_that_what_passes_is_outside(system, base):
    closed = system.join(base, "s")
    passes = not_under([closed], base)
    for value in passing(lambda value: passes(value, False), [closed + "/b", "s/b", "x/../s"], PIECES, 8000):
        for reading in readings(value):
            names = system.normpath(system.join(base, reading)).lower().rstrip(system.sep).split(system.sep)
            assert not all(map(fnmatch.fnmatchcase, closed.split(system.sep), names)), value
