import json
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest

from approvals.engine.values.urls import hosts
from tests import needs
from tests.engine.values.mutations import passing

passes = hosts(["api.example.com"])


@pytest.mark.parametrize(
    "url",
    [
        *["https://API.example.com/x", "HTTP://api.example.com", "https://api.example.com:8443/x"],
        *["https://api.example.com/?to=a@other.test", "https://api.example.com?to=a@b", "https://api.example.com/@ana"],
        *["https://api.example.com/é?q=two words#top", "https://api.example.com/?next=https://other.test/"],
    ],
)
def test_a_url_on_the_host_passes(url):
    assert passes(url)


@pytest.mark.parametrize(
    "url",
    [
        *["https://api.example.com@other.test/", "https://api.example.com.other.test/", "file:///etc/hosts", ""],
        *["https://u:p@api.example.com/", "https://@api.example.com/", r"https://api.example.com\@other.test/"],
        *[r"https://other.test\.api.example.com/", "https://other.test#@api.example.com", "https:api.example.com"],
        *["https:///api.example.com", "//api.example.com", "api.example.com", "ftp://api.example.com/"],
        *["https://api.exam\tple.com/", " https://api.example.com/", "https://api.example.com/\r\nHost: other.test"],
        *["https://api%2eexample.com/", "https://api。example.com/", "https://api.example.com:99999/"],
        *["https://api.example.com:x/", "https://api.example.com:80:80/", "https://x.api.example.com/"],
        *["https://api.example.com/ https://other.test/", "httpſ://api.example.com/", "https://[api.example.com]/"],
    ],
)
def test_another_host_or_a_doubtful_url_fails(url):
    assert not passes(url)


def test_a_wildcard_covers_subdomains_only():
    wildcard = hosts(["*.example.com"])
    assert wildcard("https://a.b.example.com/")
    for host in ["example.com", "xexample.com", ".example.com", "other.test;.example.com", "other.test／.example.com"]:
        assert not wildcard(f"https://{host}/")


def test_an_entry_with_a_port_allows_that_port_only():
    pinned = hosts(["localhost:8080", "example.com:443"])
    assert all(map(pinned, ["http://localhost:8080/", "https://example.com/", "https://example.com:443/"]))
    assert not any(map(pinned, ["http://localhost/", "http://localhost:22/", "http://example.com/"]))


def test_ip_addresses_pass_in_standard_notation_only():
    numeric = hosts(["192.0.2.1", "[2001:db8::1]"])
    assert all(map(numeric, ["http://192.0.2.1:81/", "http://[2001:DB8:0::1]:81/"]))
    assert not any(numeric(f"http://{host}/") for host in ["192.0.2.01", "3221225985", "0xc0.0.2.1", "[2001:db8::1%1]"])


@pytest.mark.parametrize("entry", ["", "*", "https://example.com", "example.com/x", "a@b.test", "*.0.2.1", "a.test:0"])
def test_a_bad_host_is_named(entry):
    with pytest.raises(ValueError, match=re.escape(repr(entry))):
        hosts([entry])


def near_misses():
    pieces = [*"@\\/?#:.[]; \t%。／＠ßé\u00ad\u200d", "other.test", "%2f", "%40", "//", ":80", "x", "xn--"]
    return passing(hosts(["*.b.test"]), ["https://a.b.test/p?q#f", "http://a.b.test:81"], pieces, 30_000)


def test_urllib_finds_a_listed_host_in_what_passes():
    for url in near_misses():
        parts = urlsplit(url)
        assert parts.hostname.endswith(".b.test") and parts.username is None, url


def test_a_whatwg_parser_finds_the_same_host_in_what_passes():
    node = shutil.which("node") or needs.missing("needs node")
    script = """console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8"))
        .map(url => URL.canParse(url) ? new URL(url).hostname : null)))"""
    urls = near_misses()
    done = subprocess.run([node, "-e", script], input=json.dumps(urls), capture_output=True, text=True, check=True)
    parsed = {url: host for url, host in zip(urls, json.loads(done.stdout), strict=True) if host}
    assert len(parsed) > 200
    for url, host in parsed.items():
        assert host == urlsplit(url).hostname.encode("idna").decode(), url
