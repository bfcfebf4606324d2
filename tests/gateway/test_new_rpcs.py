"""A service that the gateway has never heard of, with bytes streamed each way."""

import random
from contextlib import closing
from types import SimpleNamespace

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message_factory import GetMessageClass

from tests.gateway.sites import HOST, Site
from tutelage.rpc.serving import scopes
from tutelage.rpc.serving.server import serving
from tutelage.rpc.transports import GrpcTransport
from tutelage_gateway.remote import RemoteServicer
from tutelage_gateway.server import HttpServer
from tutelage_learner_state.admin.keyring import StoredKeyring

BOTH_WAYS = {"input_type": "Piece", "output_type": "Piece"}
FIELDS = [
    {"name": "name", "number": 1, "type": "TYPE_STRING"},
    {"name": "data", "number": 2, "type": "TYPE_BYTES"},
]
METHODS = [
    {"name": "Keep", "client_streaming": True, **BOTH_WAYS},
    {"name": "Fetch", "server_streaming": True, **BOTH_WAYS},
]


@pytest.fixture
def locker(monkeypatch):
    pool, held = descriptor_pool.DescriptorPool(), {}
    pool.Add(
        descriptor_pb2.FileDescriptorProto(
            name="locker.proto",
            syntax="proto3",
            message_type=[{"name": "Piece", "field": FIELDS}],
            service=[{"name": "Locker", "method": METHODS}],
        )
    )
    piece = GetMessageClass(pool.FindMessageTypeByName("Piece"))
    for method in METHODS:
        monkeypatch.setitem(scopes.SCOPES_OF, method["name"], frozenset(["admin"]))

    def keep(pieces, call):
        pieces = list(pieces)
        held[pieces[0].name] = pieces
        return piece(name=pieces[0].name)

    def fetch(request, call):
        yield from held[request.name]

    service = pool.FindServiceByName("Locker")
    return SimpleNamespace(service=service, healthy=lambda: True, Keep=keep, Fetch=fetch)


def test_its_bytes_go_up_and_down_as_a_file(locker, store):
    keyring, file = StoredKeyring(store), random.Random(0).randbytes(5_000_000)
    with (
        serving([locker], keyring, HOST, 0, 2) as address,
        closing(GrpcTransport(address)) as link,
        serving(
            [RemoteServicer(locker.service, link)], keyring, HOST, None, 2, http=HttpServer()
        ) as url,
        closing(Site(url, address)) as site,
    ):
        assert site.send("PUT", "/Locker/Keep?name=a", data=file).json()["name"] == "a"
        download = site.send("GET", "/Locker/Fetch?name=a")
    assert download.headers["Content-Type"] == "application/octet-stream"
    assert download.content == file
