"""A gateway in this process, alone or in front of the two services, and a plain HTTP caller."""

import socket
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import requests

from tutelage import Client
from tutelage.cli.embedded import serve_all
from tutelage.rpc.serving.remote_keyring import RemoteKeyring
from tutelage.rpc.serving.server import Safeguards, serving
from tutelage.rpc.transports import GrpcTransport
from tutelage_gateway import remote
from tutelage_gateway.descriptors import services
from tutelage_gateway.server import HttpServer
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.api.role import servicers
from tutelage_policy.servicer import PolicyServicer

HOST = "127.0.0.1"
PATHS = {rpc.name: f"/{s.full_name}/{rpc.name}" for s in services() for rpc in s.methods}


class Site:
    """Its methods take an RPC's name or a path."""

    def __init__(self, url, address, policy_address=None):
        self.url, self.port = url, urlsplit(url).port
        self.address, self.policy_address = address, policy_address
        self.session = requests.Session()
        self.session.trust_env = False

    def grpc(self, **settings):
        return Client(self.address, policy_address=self.policy_address, timeout=60, **settings)

    def send(self, method, name, key=None, headers=None, **more):
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        url = self.url + PATHS.get(name, name)
        return self.session.request(method, url, headers=headers, timeout=60, **more)

    def post(self, name, body=None, key=None, headers=None):
        return self.send("POST", name, key, headers, json=body or {})

    def get(self, name, key=None, **query):
        return self.send("GET", name, key, params=query)

    def put(self, name, data, key=None, **query):
        return self.send("PUT", name, key, data=data, params=query)

    def begin(self, method, name, *headers, body=b""):
        """A connection on which a request has been started by hand."""
        connection = socket.create_connection((HOST, self.port), timeout=60)
        lines = [f"{method} {PATHS.get(name, name)} HTTP/1.1", f"Host: {HOST}", *headers, "", ""]
        connection.sendall("\r\n".join(lines).encode("latin-1") + body)
        return connection

    def close(self):
        self.session.close()


@contextmanager
def site_on(store, apart=False, threads=8, names=(), **safeguards):
    safeguards, http = Safeguards(**safeguards), HttpServer(0, names)
    with ExitStack() as running:

        def start(served, keyring, port=0, http=None):
            listening = serving(served, keyring, HOST, port, threads, safeguards, http)
            return running.enter_context(listening)

        if apart:
            address = start(servicers(store, None), StoredKeyring(store, safeguards.service_key))
            state = running.enter_context(closing(GrpcTransport(address)))
            policy_address = start([PolicyServicer(state)], RemoteKeyring(state))
            start(remote.servicers(state, PolicyServicer(state)), RemoteKeyring(state), None, http)
        else:
            whole = serve_all(store, HOST, 0, threads, 0, False, safeguards, http)
            address, policy_address = running.enter_context(whole), None
        yield running.enter_context(closing(Site(http.url, address, policy_address)))


def step(course, learner="ada", event_id="1", **answer):
    event = {"id": event_id, "answer": {"itemId": "q1", "score": 1} | answer}
    return {"courseId": course, "learnerId": learner, "event": event}


def failure(response):
    """The status, the code and the field of an error."""
    assert response.headers["Content-Type"] == "application/json"
    error = response.json()
    return response.status_code, error["code"], error.get("field", "")


def status_of(connection):
    with connection, connection.makefile("rb") as reply:
        return int(reply.readline().split()[1])
