import pytest

from approvals.catalogue import syncing
from approvals.models import Source
from approvals.upstreams import store
from approvals.upstreams.spec import UpstreamSpec
from tests.actors import TESTER
from tests.upstreams.shop import TOOLS
from tests.views.tools.pages import definition, offer, states, text

SECRET = "shop-secret-0123"
PAGE = "/tools/sources/shop/"


def connect(client, **typed):
    return client.post("/tools/connect/", {"source": "shop", "headers": f"Authorization: Bearer {SECRET}\r\n", **typed})


def test_connecting_imports_the_tools_and_never_shows_the_secrets_again(admin, shop):
    assert connect(admin, url=f"{shop.url}?key={SECRET}").url == "/tools/review/?source=shop"
    assert shop.headers[-1]["authorization"] == f"Bearer {SECRET}"
    assert states("shop") == {tool["name"]: "unreviewed" for tool in TOOLS}
    assert "shop Up" in text(admin.get(PAGE))
    assert f"Host 127.0.0.1:{shop.port} Headers Authorization (values hidden)" in text(admin.get(PAGE))
    for path in (PAGE, "/tools/sources/", "/tools/", "/activity/changes/"):
        assert SECRET not in admin.get(path).text


def test_sync_now_follows_the_server_down_and_up(admin, shop):
    connect(admin, url=shop.url)
    shop.order(crash_on=["initialize"])
    assert "shop Down" in text(admin.post(f"{PAGE}sync/", follow=True))
    assert "The server of shop is down" in text(admin.get("/"))
    assert "Down" in text(admin.get("/tools/"))
    shop.order(tools=TOOLS[1:])
    assert "shop: 1 removed." in admin.post(f"{PAGE}sync/", follow=True).text
    assert "is down" not in text(admin.get("/"))


def test_empty_fields_keep_what_is_stored_but_never_for_a_new_address(admin, shop):
    connect(admin, url=shop.url)
    assert admin.post(PAGE).status_code == 302
    moved = admin.post(PAGE, {"url": f"{shop.url}/other"})
    assert "never sent to a new URL" in text(moved)
    assert store.stored("shop") == UpstreamSpec(url=shop.url, headers={"Authorization": f"Bearer {SECRET}"})
    admin.post(PAGE, {"drop_headers": "on"})
    assert store.stored("shop") == UpstreamSpec(url=shop.url)


def test_disconnecting_keeps_the_tools(admin, shop):
    connect(admin, url=shop.url)
    admin.post(f"{PAGE}disconnect/")
    assert (store.status("shop"), len(states("shop"))) == (None, len(TOOLS))
    assert "no source named" in admin.post(f"{PAGE}sync/", follow=True).text


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ({"url": "python shop.py"}, "http or https URL"),
        ({"url": "", "command": "python"}, "This field is required"),
        ({"headers": "Bearer abc"}, "Line 1 is not of the form"),
        ({"headers": "A: 1\na: 2"}, "Line 2 repeats"),
        ({"headers": "X-Key: ${env:SHOP_KEY}"}, "only from the server's command line"),
        ({"source": "notes"}, "A source has this name."),
    ],
)
def test_a_mistake_is_named_before_the_server_is_asked(admin, shop, typed, complaint):
    offer("notes", definition("get_note"))
    page = connect(admin, **{"url": shop.url} | typed)
    assert (page.status_code, shop.headers, store.all_stored()) == (422, [], {})
    assert complaint in text(page)


def test_a_server_that_does_not_answer_leaves_nothing_behind(admin, shop):
    shop.order(crash_on=["tools/list"])
    assert "Cannot list the tools of shop" in text(connect(admin, url=shop.url))
    assert not Source.objects.exists()


def test_a_server_that_is_a_command_has_no_form(admin, shop):
    syncing.connect(TESTER, {"shop": UpstreamSpec.read(shop.command)})
    page = admin.get(PAGE)
    assert "Sync now" in text(page)
    assert 'name="url"' not in page.text
