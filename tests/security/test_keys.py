"""API keys, scopes and tenants."""

import threading
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

import tutelage.v1
from tests.support.commands import run, run_json
from tests.support.courses import answer, applied, course, go_live, refit, with_history
from tutelage import (
    Client,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    TutelageError,
    Unauthenticated,
)
from tutelage.cli.embedded import serve_all
from tutelage.rpc.calls import bearer
from tutelage.rpc.serving import gate, scopes
from tutelage.rpc.transports import GrpcTransport
from tutelage_fitter import schedule
from tutelage_learner_state.admin import keyring
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store

SERVICE_KEY = "a-secret-that-workers-share"
RPCS = [
    rpc
    for file in Path(tutelage.v1.__file__).parent.glob("*_pb2.py")
    for service in import_module(f"tutelage.v1.{file.stem}").DESCRIPTOR.services_by_name.values()
    for rpc in service.methods
]


def send(channel, rpc, key=None, tenant=None, **values):
    """Call an RPC with those of `values` that it has fields for. Gives its status and its words."""
    fields = rpc.input_type.fields_by_name
    request = GetMessageClass(rpc.input_type)(**{k: v for k, v in values.items() if k in fields})
    metadata = [bearer(key)] * bool(key) + [("tutelage-tenant", tenant)] * bool(tenant)
    method = channel.stream_stream(f"/{rpc.containing_service.full_name}/{rpc.name}")
    try:
        return "OK", b"".join(method(iter([request.SerializeToString()]), metadata=metadata))
    except grpc.RpcError as failure:
        return failure.code().name, failure.details().encode()


def documented_scopes():
    page = (Path(__file__).parents[2] / "docs/operating/security.md").read_text()
    rows = [line.split("|")[1:3] for line in page.splitlines() if line.startswith("| `")]
    return {rpc: set(cell.split("`")[1::2]) for cell, rpcs in rows for rpc in rpcs.split("`")[1::2]}


def test_every_rpc_refuses_all_but_the_keys_that_the_docs_name(store, start, new_key, monkeypatch):
    monkeypatch.setattr(keyring, "BAD_KEYS_PER_SECOND", 10_000)
    keys = {scope: new_key("oak", scope) for scope in ("teach", "author", "fit", "admin")}
    revoked = new_key("oak")
    Keys(store, "oak").revoke_key(revoked)
    forged = keys["admin"][:-64] + "0" * 64
    allowed = documented_scopes()
    assert len(RPCS) >= 36
    with grpc.insecure_channel(start(auth=True, service_key=SERVICE_KEY)) as channel:
        for rpc in RPCS:
            for bad in (None, "nonsense", forged, revoked):
                assert send(channel, rpc, bad)[0] == "UNAUTHENTICATED", rpc.name
            assert send(channel, rpc, keys["admin"], tenant="elm")[0] == "PERMISSION_DENIED"
            refusals = ("PERMISSION_DENIED", "UNAUTHENTICATED")
            let_in = {s for s, key in keys.items() if send(channel, rpc, key)[0] not in refusals}
            service = rpc.name == "ListTenants"
            assert let_in == (set() if service else allowed[rpc.name] | {"admin"}), rpc.name
            works = send(channel, rpc, SERVICE_KEY)[0] not in refusals
            assert works == (service or "fit" in let_in), rpc.name


def test_a_server_does_not_start_with_an_rpc_that_has_no_scopes(store, monkeypatch):
    monkeypatch.delitem(scopes.SCOPES_OF, "EraseLearner")
    with pytest.raises(LookupError, match="EraseLearner"), serve_all(store):
        pass


@pytest.mark.parametrize("same_course", [False, True])
def test_no_rpc_shows_or_changes_another_tenants_data(start, new_key, same_course):
    address, elm_key = start(auth=True), new_key("elm")
    with Client(address, api_key=new_key("oak")) as oak, Client(address, api_key=elm_key) as elm:
        name = applied(oak, {"add": {}}, {"secret-item": ["add"]})
        for learner in ("ada", "secret-pupil"):
            oak.step(name, learner, item="secret-item", score=1)
        if same_course:
            elm.apply_course(course() | {"id": name})
            assert elm.next_action(name, "ada").item == "q1"

        def holdings():
            return [*oak.list_events(name), *oak.list_releases(name), *oak.list_keys()]

        before = holdings()
        ids = {"release_id": oak.get_release(name)[0].id, "key_id": oak.get_caller().id}
        with grpc.insecure_channel(address) as channel:
            for rpc in RPCS:
                for more in ({}, ids):
                    code, said = send(
                        channel, rpc, elm_key, course_id=name, learner_id="ada", **more
                    )
                    assert b"secret" not in said, rpc.name
                    assert b"oak" not in said, rpc.name
                    if rpc.name.startswith(("Get", "List")) and not same_course:
                        assert code != "OK" or "course_id" not in rpc.input_type.fields_by_name
        assert holdings() == before
        assert oak.next_action(name, "new").item == "secret-item"


def test_an_admin_manages_its_own_keys_and_a_revocation_ends_a_stream(start, new_key, monkeypatch):
    monkeypatch.setattr(gate, "KEY_SECONDS", 0)
    address, revoked = start(auth=True), threading.Event()
    new_key("elm")

    def rows():
        yield "s", answer("q1", 1)
        revoked.wait(60)
        yield "s", answer("q1", 0)

    with Client(address, api_key=new_key("oak") + "\n") as admin:
        name = applied(admin)
        secret, key = admin.create_key(["teach"], name="the app")
        assert [(k.tenant, k.name) for k in admin.list_keys()] == [("oak", ""), ("oak", "the app")]
        with Client(address, api_key=secret) as app:
            with pytest.raises(PermissionDenied, match="scope admin"):
                app.create_key(["admin"])
            stream = app.record_stream(name, rows())
            assert next(stream).error is None
            assert admin.revoke_key(key.id) == admin.revoke_key(key.id)
            revoked.set()
            with pytest.raises(Unauthenticated, match="revoked"):
                next(stream)
        assert admin.get_learner(name, "s").events == 1
        for bad in ([], ["service"]):
            with pytest.raises(InvalidArgument, match="choose from teach"):
                admin.create_key(bad)


def test_an_open_server_makes_no_keys(start):
    with Client(start()) as client, pytest.raises(FailedPrecondition, match="--auth"):
        client.create_key(["admin"])


def test_a_good_key_is_looked_up_once_and_bad_ones_do_not_displace_it(store, new_key, monkeypatch):
    monkeypatch.setattr(gate, "KEY_SECONDS", 3600)
    monkeypatch.setattr(gate, "_MOST_REMEMBERED", 3)
    good, asked, verify = new_key("oak"), [], StoredKeyring(store).verify
    door = gate.Gate(SimpleNamespace(verify=lambda key: asked.append(key) or verify(key)), True)
    for key in (good, *"abcdef", good):
        with suppress(Unauthenticated):
            door.admit(frozenset(["admin"]), [bearer(key)], None)
    assert asked == [good, *"abcdef"]


def test_history_names_the_key_and_sweeps_reach_every_tenant(start, new_key):
    address = start(auth=True, service_key=SERVICE_KEY)
    with (
        Client(address, api_key=new_key("oak"), timeout=60) as oak,
        Client(address, api_key=new_key("elm"), timeout=60) as elm,
    ):
        name = applied(oak)
        go_live(oak, name)
        oak.rollback_release(name, actor="ada")
        key = oak.get_caller().id
        actors = {p.actor for p in oak.get_release(name)[0].promotions}
        assert actors == {f"key {key}", f"ada (key {key})"}

        courses = {client: with_history(client, refit={"model": "bkt"}) for client in (oak, elm)}
        schedule.for_each_tenant(
            partial(GrpcTransport, address, api_key=SERVICE_KEY), schedule.sweep
        )
        for client, name in courses.items():
            (job,) = client.list_refits(name)
            assert client.wait_for_refit(name, job.id, timeout=120).outcome.promoted
        with pytest.raises(NotFound):
            refit(oak, courses[elm])


def test_the_commands_keep_only_hashes_and_backups_carry_them(start, tmp_path):
    data, address = ("--data-dir", tmp_path / "data"), start(auth=True)
    made = run_json("key", "create", "--tenant", "oak", "--scope", "admin", *data)
    at = {"TUTELAGE_ADDRESS": address, "TUTELAGE_API_KEY": made["key"]}
    second = run("key", "create", "--scope", "teach", "--scope", "fit", **at).stdout.strip()
    listed = run_json("key", "list", **at)["keys"]
    assert [key["scopes"] for key in listed] == [["admin"], ["teach", "fit"]]
    assert listed == run_json("key", "list", *data)["keys"]
    assert run_json("key", "list", "--tenant", "elm", *data)["keys"] == []
    assert second[-64:] not in run("key", "revoke", second, *data).stdout
    assert "revoked" in run("course", "list", "--api-key", second, status=1, **at).stderr
    assert "--api-key" in run("course", "list", "--address", address, status=1).stderr
    assert "name is" in run("key", "create", "--tenant=", "--scope=fit", *data, status=1).stderr
    for file in (tmp_path / "data").iterdir():
        assert made["key"][-64:].encode() not in file.read_bytes()

    run("backup", tmp_path / "backup", *data)
    run("restore", tmp_path / "backup", "--data-dir", tmp_path / "copy", "--keys")
    with closing(open_store(None, tmp_path / "copy")) as copy:
        assert StoredKeyring(copy).verify(made["key"]).tenant == "oak"
        with pytest.raises(Unauthenticated, match="revoked"):
            StoredKeyring(copy).verify(second)


@pytest.mark.parametrize("key", ["two\nlines", "clé-secrète"])
def test_a_key_that_no_header_could_hold_is_refused_without_being_quoted(key):
    with pytest.raises(TutelageError, match=r"^a key is one line of ASCII$"):
        Client(api_key=key)
