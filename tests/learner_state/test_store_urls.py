"""Reaching Redis: TLS, and URLs that are wrong."""

from contextlib import closing
from unittest.mock import ANY

import pytest
import trustme
from redis.crc import key_slot

from tests.support.certificates import issue
from tests.support.processes import RedisServer, free_port, wait_until
from tests.support.topologies import HOST, LOGIN, PASSWORD, Sentinel
from tutelage import InvalidArgument, Unavailable
from tutelage_learner_state.store.base import Append, LogStatus, Scope
from tutelage_learner_state.store.redis.store import RedisStore

SCOPE = Scope("school", "maths")


def use(url):
    with closing(RedisStore(url, timeout=30)) as store:
        store.append(SCOPE, [Append("s", 0, [("e", b"1")], b"c")])
        assert store.statuses(SCOPE, ["s"]) == [LogStatus(1, b"c", digest=ANY)]


@pytest.fixture
def pems(tmp_path):
    """An authority, its certificate for loopback with the key, and another authority."""
    ours = trustme.CA()
    contents = {
        "authority": ours.cert_pem,
        "stranger": trustme.CA().cert_pem,
        "certificate": (own := ours.issue_cert(HOST)).cert_chain_pems[0],
        "key": own.private_key_pem,
    }
    for name, blob in contents.items():
        blob.write_to_path(tmp_path / name)
    return {name: tmp_path / name for name in contents}


@pytest.fixture(params=["rediss", "rediss+sentinel", "rediss+cluster"])
def tls_url(request, redis_binary, pems, tmp_path):
    """A deployment whose every port in use asks for a client's certificate."""

    def start(*settings, kind=RedisServer, **keywords):
        port = free_port()
        settings += ("--tls-port", port, "--tls-auth-clients", "yes", "--tls-replication", "yes")
        settings += ("--tls-cert-file", pems["certificate"], "--tls-key-file", pems["key"])
        settings += ("--tls-ca-cert-file", pems["authority"])
        server = kind(redis_binary, tmp_path / str(port), *settings, **keywords)
        request.addfinalizer(server.kill)
        return server, port

    if request.param == "rediss+cluster":
        cluster = ("--cluster-enabled", "yes", "--cluster-port", free_port())
        server, port = start(*cluster, "--tls-cluster", "yes")
        server.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        wait_until(lambda: b"cluster_state:ok" in server.call("CLUSTER", "INFO"))
        return f"rediss+cluster://{HOST}:{port}"
    _, port = start()
    if request.param == "rediss":
        return f"rediss://{HOST}:{port}"
    (config := tmp_path / "sentinel.conf").write_text(f"sentinel monitor main {HOST} {port} 1\n")
    _, port = start("--sentinel", kind=Sentinel, config=config)
    return f"rediss+sentinel://{HOST}:{port}/main"


def test_with_mutual_tls_each_side_must_trust_the_other(tls_url, pems):
    own = f"ssl_certfile={pems['certificate']}&ssl_keyfile={pems['key']}"
    use(f"{tls_url}?ssl_ca_certs={pems['authority']}&{own}")
    with pytest.raises(Unavailable):
        use(f"{tls_url}?ssl_ca_certs={pems['authority']}")
    with pytest.raises(Unavailable, match="certificate verify failed"):
        use(f"{tls_url}?ssl_ca_certs={pems['stranger']}&{own}")


@pytest.mark.parametrize(
    "url",
    [
        "http://:secret@{}",
        "redis+ring://:secret@{}",
        "redis+sentinel://:secret@{}",
        "redis+sentinel://:secret@{}/main/first",
        "redis+sentinel://:secret@{},/main",
        "redis+cluster://:secret@{}/3",
        "redis+cluster://:secret@{},127.0.0.1:port",
        "redis://:secret@{}?wait=all",
        "redis://:secret@{}?wait=-1",
        "redis://:secret@{}?wiat=1",
        "redis://:secret@{}?ssl_ca_certs=ca.pem",
        "redis://:secret@{}/first",
        "rediss://:secret@{}?ssl_keyfile=key.pem",
        "redis://:secret@{}?decode_responses=true",
    ],
)
def test_a_bad_url_is_refused_without_its_password(shared_redis, url):
    with pytest.raises(InvalidArgument, match="the Redis URL is invalid") as refusal:
        RedisStore(url.format(f"{HOST}:{shared_redis.port}"))
    assert "secret" not in str(refusal.value)


def test_a_url_that_does_not_fit_its_servers_says_how(shared_cluster, shared_sentinel, own_redis):
    nodes = (f"redis://{LOGIN}{HOST}:{node.port}" for node in shared_cluster.servers)
    with pytest.raises(Unavailable, match=r"must start with redis\+cluster"):
        list(map(use, nodes))
    for url, message in (
        (own_redis.url.replace("redis", "redis+cluster"), "cluster support disabled"),
        (shared_sentinel.url.replace("/main", "/typo"), "no Sentinel names the master typo"),
        (shared_sentinel.url.replace("watchword", "wrong"), "password"),
        (shared_cluster.url.replace(LOGIN, ":wrong@"), "password"),
    ):
        with pytest.raises(Unavailable, match=message) as failure:
            use(url)
        assert PASSWORD not in str(failure.value)


def test_any_one_host_of_a_url_will_do(shared_cluster, shared_sentinel):
    for group in (shared_cluster, shared_sentinel):
        with closing(
            RedisStore(group.url.replace(LOGIN, f"{LOGIN}{HOST}:{free_port()},"), 30)
        ) as store:
            assert store.get(SCOPE, "shelf", "name") is None
            assert store.warnings() == []


def test_a_tls_cluster_is_reached_by_the_names_in_its_certificates(redis_binary, tmp_path, request):
    files, nodes = issue(tmp_path, "localhost"), []
    for number in range(2):
        port, bus = free_port(), free_port()
        node = RedisServer(
            redis_binary,
            tmp_path / str(number),
            *("--cluster-enabled", "yes", "--cluster-port", bus, "--tls-cluster", "yes"),
            *("--cluster-announce-hostname", "localhost", "--tls-port", port),
            *("--tls-cert-file", files["tls_cert"], "--tls-key-file", files["tls_key"]),
            *("--tls-ca-cert-file", files["tls_ca"], "--tls-auth-clients", "no"),
        )
        request.addfinalizer(node.kill)
        node.tls_port, node.id = port, node.call("CLUSTER", "MYID")
        nodes.append(node)
    old, new = nodes
    old.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    old.call("CLUSTER", "MEET", HOST, port, bus)
    for node in nodes:
        wait_until(lambda n=node: n.call("CLUSTER", "NODES").count(b",localhost") == 2)
        wait_until(lambda n=node: b"cluster_state:ok" in n.call("CLUSTER", "INFO"))
    url = f"rediss+cluster://localhost:{old.tls_port}?ssl_ca_certs={files['tls_ca']}"
    use(url)

    # The new node has no slot yet, so only a redirection, which gives its IP address, leads to it.
    slot = key_slot(b"tutelage:1:tenants")
    new.call("CLUSTER", "SETSLOT", slot, "IMPORTING", old.id)
    old.call("CLUSTER", "SETSLOT", slot, "MIGRATING", new.id)
    with closing(RedisStore(url, timeout=30)) as store:
        assert store.swap(SCOPE, "shelf", "name", None, b"1")
    assert new.call("DBSIZE") == 1
