from approvals.engine import secrets

NAMES = secrets.secret_keys(["login.password"])
ARGUMENTS = {"user": "ana", "accounts": [{"PASSWORD": "hunter2"}, {"password": {"pin": 1234}}, {"password": None}]}


def test_secrets_are_hidden_at_any_depth_and_in_any_case_and_can_be_put_back():
    hidden = {}
    masked = secrets.hide(ARGUMENTS, NAMES, b"key", hidden)
    assert list(secrets.markers_in(masked)) == [("accounts", 0, "PASSWORD"), ("accounts", 1, "password")]
    assert secrets.restore(masked, hidden) == ARGUMENTS


def test_a_marker_binds_to_the_value_and_the_key():
    assert len({secrets.marker(value, key) for value in ("1", 1, True) for key in (b"a", b"b")}) == 6


def test_a_value_typed_over_a_marker_does_not_pass_for_it():
    masked = secrets.hide({"password": "hunter2"}, NAMES, b"key", {})
    assert secrets.hide_unmarked(masked, NAMES) == masked
    assert secrets.hide_unmarked({"password": "hunter2"}, NAMES) not in (masked, {"password": "hunter2"})
