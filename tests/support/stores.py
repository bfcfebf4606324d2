"""Stores that belong to one test, and the services on them with no socket between."""

from contextlib import closing, contextmanager

from tutelage import Client
from tutelage.rpc.transports import DirectTransport
from tutelage_learner_state.api.role import servicers
from tutelage_learner_state.store import open_store
from tutelage_policy.servicer import PolicyServicer

REDISES = ["redis", "sentinel", "cluster"]
STORES = ["sqlite", *REDISES]


def client_on(store, tenant=None):
    served = servicers(store, None)
    return Client(DirectTransport(*served, PolicyServicer(DirectTransport(*served)), tenant=tenant))


def redis_of(kind, request):
    """A durable Redis. Groups take seconds to form, so tests take turns on them."""
    return request.getfixturevalue("own_redis" if kind == "redis" else f"shared_{kind}")


def empty_redis(kind, request):
    redis = redis_of(kind, request)
    for server in redis.servers:
        if server.is_master():
            server.call("FLUSHALL")
    return redis


@contextmanager
def empty_store(kind, request, folder):
    url = None if kind == "sqlite" else empty_redis(kind, request).url
    with closing(open_store(url, folder, timeout=30)) as store:
        yield store


class Interrupted:
    """A store that runs `interruption` once, just before its `count`th call of a method."""

    def __init__(self, store, method, interruption, count=1):
        self._store, self._method, self._interruption = store, method, interruption
        self._left = count

    def __getattr__(self, name):
        if name == self._method:
            self._left -= 1
            if self._left == 0:
                self._interruption()
        return getattr(self._store, name)


def crash():
    raise KeyboardInterrupt
