"""Keys, scopes and tenants, for every RPC in every form that HTTP gives it."""

import json
import struct

import pytest

from tests.gateway.sites import PATHS, failure, site_on
from tests.security.test_keys import RPCS, SERVICE_KEY, documented_scopes
from tests.support.courses import applied, course
from tests.support.stores import empty_store
from tutelage_gateway.descriptors import download_field, upload_field
from tutelage_learner_state.admin import keyring
from tutelage_learner_state.admin.keys import Keys

REFUSALS = ("unauthenticated", "permission_denied")


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    with empty_store(request.param, request, tmp_path / "data") as opened:
        yield opened


@pytest.fixture(params=["embedded", "apart"])
def site(request, store, monkeypatch):
    monkeypatch.setattr(keyring, "BAD_KEYS_PER_SECOND", 10_000)
    with site_on(store, request.param == "apart", auth=True, service_key=SERVICE_KEY) as started:
        yield started


def forms(site, rpc, key=None, tenant=None, **values):
    """Each form's code and body, for a call with those of `values` that it has fields for."""
    values = {name: v for name, v in values.items() if name in rpc.input_type.fields_by_name}

    def send(method, media_type="application/json", **more):
        headers = {"Content-Type": media_type} | ({"Tutelage-Tenant": tenant} if tenant else {})
        return site.send(method, rpc.name, key, headers, **more)

    responses = [send("POST", json=values)]
    if upload_field(rpc):
        responses.append(send("PUT", params=values, data=b"{}"))
    if download_field(rpc):
        responses.append(send("GET", params=values))
    found = [("ok" if each.ok else failure(each)[1], each.content) for each in responses]
    if rpc.client_streaming or rpc.server_streaming:
        message = json.dumps(values).encode()
        data = struct.pack(">BI", 0, len(message)) + message
        rest = body = send("POST", "application/connect+json", data=data).content
        while rest[0] == 0:
            rest = rest[5 + int.from_bytes(rest[1:5]) :]
        found.append((json.loads(rest[5:]).get("error", {"code": "ok"})["code"], body))
    return found


def codes(*arguments, **keywords):
    return {code for code, _ in forms(*arguments, **keywords)}


def test_every_rpc_refuses_all_but_the_keys_that_the_docs_name(site, store, new_key):
    keys = {scope: new_key("oak", scope) for scope in ("teach", "author", "fit", "admin")}
    Keys(store, "oak").revoke_key(revoked := new_key("oak"))
    allowed = documented_scopes()
    assert {rpc.name for rpc in RPCS} == PATHS.keys()
    for rpc in RPCS:
        for bad in (None, keys["admin"][:-64] + "0" * 64, revoked):
            assert codes(site, rpc, bad) == {"unauthenticated"}, rpc.name
        assert codes(site, rpc, keys["admin"], tenant="elm") == {"permission_denied"}, rpc.name
        for scope, key in keys.items():
            if rpc.name != "ListTenants" and scope in allowed[rpc.name] | {"admin"}:
                assert codes(site, rpc, key).isdisjoint(REFUSALS), (rpc.name, scope)
            else:
                assert codes(site, rpc, key) == {"permission_denied"}, (rpc.name, scope)


def test_no_rpc_shows_or_changes_another_tenants_data(site, new_key):
    elm_key = new_key("elm")
    with site.grpc(api_key=new_key("oak")) as oak, site.grpc(api_key=elm_key) as elm:
        shared, own = (applied(oak, {"add": {}}, {"secret-item": ["add"]}) for _ in range(2))
        elm.apply_course(course() | {"id": shared})

        def holdings(name):
            return [*oak.list_events(name), *oak.list_releases(name), *oak.list_keys()]

        for name in (shared, own):
            for learner in ("ada", "secret-pupil"):
                oak.step(name, learner, item="secret-item", score=1)
            before, who = holdings(name), {"course_id": name, "learner_id": "ada"}
            ids = {"release_id": oak.get_release(name)[0].id, "key_id": oak.get_caller().id}
            said = [
                site.get("/export/events", elm_key, course_id=name).content,
                site.get("/export/learner", elm_key, **who).content,
            ]
            for rpc in RPCS:
                for more in ({}, ids):
                    said += [body for _, body in forms(site, rpc, elm_key, **who, **more)]
            assert not [body for body in said if b"secret" in body or b'"oak"' in body]
            assert holdings(name) == before


def test_an_export_needs_the_scopes_of_every_rpc_that_it_makes(site, new_key):
    with site.grpc(api_key=new_key("oak")) as oak:
        who = {"course_id": applied(oak), "learner_id": "ada"}

    def statuses(key):
        events, model = (
            site.get(f"/export/{name}", key, course_id=who["course_id"])
            for name in ("events", "model")
        )
        return [
            each.status_code for each in (events, site.get("/export/learner", key, **who), model)
        ]

    assert statuses(None) == [401, 401, 401]
    assert statuses(new_key("oak", "teach")) == [403, 403, 200]
    assert statuses(new_key("oak", "fit")) == [200, 403, 200]
    assert statuses(new_key("oak", "fit", "teach")) == [200, 200, 200]
    assert statuses(new_key("elm")) == [404, 404, 404]
