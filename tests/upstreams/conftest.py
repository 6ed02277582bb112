import pytest

from tests.upstreams.shop import Shop


@pytest.fixture
def shop(tmp_path):
    """The misbehaving server, listening on `shop.url`. `shop.command` runs it over stdio."""
    shop = Shop(tmp_path / "shop")
    shop.serve()
    yield shop
    shop.order()
    shop.stop()
