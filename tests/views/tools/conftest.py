from tests.upstreams.conftest import shop  # noqa: F401
