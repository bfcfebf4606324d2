"""What a server without --auth does with keys."""

import pytest

from tests.support.commands import run_apart
from tests.support.courses import applied, course
from tutelage import Client, FailedPrecondition, NotFound, PermissionDenied, Unauthenticated
from tutelage.core.errors import Unavailable
from tutelage_learner_state.admin import keyring


def test_a_store_with_keys_is_served_open_only_when_that_is_asked_for(serve, new_key, tmp_path):
    oak, elm = new_key("oak"), new_key("elm")
    for role in ("all", "learner-state"):
        refused = run_apart("serve", role, "--port=0", "--data-dir", tmp_path / "data", status=1)
        assert "--auth" in refused.stderr
        assert "--allow-anonymous" in refused.stderr
    state = serve("learner-state", "--port=0", "--allow-anonymous").address
    policy = serve("policy", "--port=0", "--address", state).address
    for key, item in ((oak, "acorn"), (elm, "leaf"), (None, "seed")):
        with Client(state, policy_address=policy, api_key=key) as client:
            client.apply_course(course({"add": {}}, {item: ["add"]}) | {"id": "maths"})
            assert client.step("maths", "ada", item=item, score=1).item == item
            assert client.get_learner("maths", "ada").events == 1
    with Client(state, policy_address=policy, tenant="oak") as stranger:
        for read in (stranger.get_learner, stranger.next_action):
            with pytest.raises(Unauthenticated, match="this tenant needs an API key"):
                read("maths", "ada")


def test_a_key_made_while_a_server_is_open_binds_its_calls(start, new_key, monkeypatch):
    monkeypatch.setattr(keyring, "_LIST_SECONDS", 0)
    address = start()
    with Client(address) as anyone, Client(address, tenant="oak") as stranger:
        shared, name = applied(anyone), applied(stranger)
        key = new_key("oak", "teach")
        with pytest.raises(Unauthenticated):
            stranger.get_course(name)
        assert anyone.get_course(shared)
    with Client(address, api_key=key) as oak:
        assert oak.get_course(name)
        with pytest.raises(NotFound):
            oak.get_course(shared)
        with pytest.raises(PermissionDenied):
            applied(oak)
    with Client(address, api_key=key[:-1]) as mistyped, pytest.raises(Unauthenticated):
        mistyped.get_course(shared)


def test_a_store_that_is_down_at_the_start_is_not_served_open(store, start, new_key, monkeypatch):
    def down(*_):
        raise Unavailable("the store is unavailable")

    new_key("oak")
    with pytest.raises(FailedPrecondition, match="--auth"):
        start()
    with monkeypatch.context() as patch:
        patch.setattr(store, "get_all", down)
        address = start()
    with Client(address) as anyone, pytest.raises(Unauthenticated):
        applied(anyone)
