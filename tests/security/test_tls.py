"""TLS, and the roles apart with every safeguard on."""

import signal

import pytest

from tests.support.certificates import flags, issue
from tests.support.commands import run, run_json
from tests.support.courses import PUBLISHED, applied, course, refit, with_history
from tests.support.processes import Process, RedisServer, free_port
from tutelage import Client, InvalidArgument, PermissionDenied, Unauthenticated, Unavailable
from tutelage.cli.options.security import SecurityOptions
from tutelage.rpc.broker import celery_app
from tutelage.rpc.serving.remote_keyring import RemoteKeyring
from tutelage.rpc.serving.server import serving
from tutelage.rpc.tls import Tls
from tutelage.rpc.transports import GrpcTransport
from tutelage_policy.servicer import PolicyServicer


def courses(address, **settings):
    with Client(address, retries=0, **settings) as client:
        return list(client.list_courses())


def test_each_tls_mistake_gets_its_own_advice(start, tmp_path):
    ours, theirs = issue(tmp_path / "ours", "tutelage.test"), issue(tmp_path / "theirs")
    address = start(tls=Tls(cert=ours["tls_cert"], key=ours["tls_key"]))
    right = {"tls_ca": ours["tls_ca"], "tls_server_name": "tutelage.test"}
    assert courses(address, **right) == []
    assert run_json("course", "list", *flags(address=address, **right)) == {"courses": []}
    for where, settings, advice in (
        (address, {}, "if the server uses TLS"),
        (address, right | {"tls_ca": theirs["tls_ca"]}, "not from the CA"),
        (address, {"tls": True}, "not from the CA"),
        (address, {"tls_ca": ours["tls_ca"]}, "--tls-server-name"),
        (start(), right, "server (does not use|uses) TLS"),
    ):
        with pytest.raises(Unavailable, match=advice):
            courses(where, **settings)
    for settings, message in (
        ({"tls_ca": tmp_path / "absent"}, "cannot read the TLS CA"),
        ({"tls_ca": ours["tls_key"]}, "no PEM certificate"),
        ({"tls_cert": ours["tls_cert"]}, "go together"),
        (ours | {"tls_key": theirs["tls_key"]}, "its unencrypted key"),
        (ours | {"tls_key": ours["tls_key"].read_text()}, "not its contents$"),
    ):
        with pytest.raises(InvalidArgument, match=message):
            Client(address, **settings)


def test_mutual_tls_wants_a_certificate_from_its_ca_and_follows_a_renewal(start, tmp_path):
    ours, theirs = issue(tmp_path / "ours"), issue(tmp_path / "theirs")
    address = start(tls=Tls(ca=ours["tls_ca"], cert=ours["tls_cert"], key=ours["tls_key"]))
    assert courses(address, **ours) == []
    for settings in ({}, theirs):
        with pytest.raises(Unavailable, match="--tls-cert"):
            courses(address, **settings | {"tls_ca": ours["tls_ca"]})
    assert courses(address, **issue(tmp_path / "ours")) == []


def test_off_loopback_takes_both_auth_and_tls_or_else_insecure(tmp_path):
    files = issue(tmp_path)
    for settings, missing in (({"auth": True}, "--tls-cert"), (files, "--auth")):
        with pytest.raises(InvalidArgument, match=f"without {missing},.*pass --insecure"):
            SecurityOptions(**settings).safeguards("0.0.0.0")
        assert SecurityOptions(**settings, insecure=True).safeguards("0.0.0.0")
    assert SecurityOptions(auth=True, **files).safeguards("0.0.0.0").tls
    with pytest.raises(InvalidArgument, match="16 characters"):
        SecurityOptions(service_key="short").safeguards("::1")


def test_policy_keeps_tenants_apart_even_if_only_learner_state_checks_keys(start, new_key):
    state = start(auth=True)
    link = GrpcTransport(state)
    with serving([PolicyServicer(link)], RemoteKeyring(link), "127.0.0.1", 0, 2) as policy:
        for tenant in ("oak", "elm"):
            with Client(state, policy_address=policy, api_key=new_key(tenant)) as client:
                client.apply_course(course({"add": {}}, {tenant: ["add"]}) | {"id": "maths"})
                assert client.next_action("maths", "ada").item == tenant
        with Client(policy) as stranger, pytest.raises(Unauthenticated):
            stranger.next_action("maths", "ada")
    link.close()


def test_the_roles_apart_teach_and_refit_with_keys_and_mutual_tls(redis_binary, serve, tmp_path):
    files, port = issue(tmp_path / "pem", "127.0.0.1"), free_port()
    redis = RedisServer(
        redis_binary,
        tmp_path / "redis",
        *("--tls-port", port, "--tls-ca-cert-file", files["tls_ca"], "--requirepass", "hunter2"),
        *("--tls-cert-file", files["tls_cert"], "--tls-key-file", files["tls_key"]),
    )
    query = "ssl_ca_certs={tls_ca}&ssl_certfile={tls_cert}&ssl_keyfile={tls_key}".format(**files)
    url, service_key = f"rediss://:hunter2@127.0.0.1:{port}/0?{query}", "what-only-workers-know"
    shared = flags(**files, tls_client_ca=files["tls_ca"], redis_url=url, port=0)
    try:
        admin, author = (
            run_json("key", "create", *flags(tenant="oak", scope=scope, redis_url=url))["key"]
            for scope in ("admin", "author")
        )
        state = serve("learner-state", "--auth", "--service-key", service_key, *shared)
        policy = serve("policy", "--auth", "--address", state.address, *shared)
        worker = serve("worker", "--service-key", service_key, "--address", state.address, *shared)
        reach = {"policy_address": policy.address, "timeout": 60, **files}
        with Client(state.address, api_key=admin, **reach) as client:
            name = applied(client, teacher=PUBLISHED)
            assert client.step(name, "ada", item="q1", score=1).action.mastery == pytest.approx(
                0.92
            )
            name = with_history(client)
            outcome = refit(client, name, model="bkt").outcome
            assert client.next_action(name, "ada").release_id == outcome.release_id
            assert client.get_release(name)[0].promotions[0].actor.endswith("(key service)")
        for key, error in (
            (None, Unauthenticated),
            ("x", Unauthenticated),
            (author, PermissionDenied),
        ):
            with Client(state.address, api_key=key, **reach) as client, pytest.raises(error):
                client.next_action(name, "ada")
        for service in (worker, policy, state):
            service.send(signal.SIGTERM)
        for service in (worker, policy, state):
            assert service.process.wait(60) == 0
            for secret in (admin, service_key, "hunter2", "Traceback"):
                assert secret not in service.log.read_text()
    finally:
        redis.kill()


def test_a_broker_is_found_through_sentinel(shared_redis, redis_binary, tmp_path):
    port, master = free_port(), shared_redis.url.split(":")[-1].removesuffix("/0")
    (tmp_path / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass s3\nsentinel monitor main 127.0.0.1 {master} 1\n"
    )

    class Sentinel(Process):
        def ready(self):
            return "+monitor" in self.log.read_text()

    command = [redis_binary, tmp_path / "sentinel.conf", "--sentinel"]
    sentinel = Sentinel(command, tmp_path / "sentinel.log")
    url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port}/main/9"
    try:
        with celery_app(f"{url}?wait=1&sentinel_password=s3") as app:
            app.conf.result_backend = app.conf.broker_url
            app.send_task("anything", ignore_result=True)
            app.backend.mark_as_done("share", "result")
            assert app.backend.get_result("share") == "result"
        with celery_app(shared_redis.url[:-1] + "9") as direct, direct.connection() as connection:
            assert connection.default_channel.queue_purge("tutelage") == 1
    finally:
        sentinel.kill()


@pytest.mark.parametrize(
    "url",
    ["redis://:hunter2/x@host", "redis+cluster://:hunter2@a:1", "redis+sentinel://:hunter2@a:1"],
)
def test_a_bad_broker_url_is_refused_without_its_password(url):
    assert "hunter2" not in run("serve", "worker", "--broker-url", url, status=1).stderr


def test_a_service_link_from_kubernetes_is_not_taken_for_a_port():
    link = {"TUTELAGE_PORT": "tcp://10.0.0.1:50051"}
    assert "needs --broker-url" in run("serve", "worker", status=1, **link).stderr
