import httpx2
import pytest


@pytest.fixture
def download(admin, empty):
    """From the live server, which is where a response is really streamed."""
    cookies = {name: cookie.value for name, cookie in admin.cookies.items()}
    with httpx2.Client(base_url=empty, cookies=cookies, timeout=60, verify=False) as http:
        yield http.get
