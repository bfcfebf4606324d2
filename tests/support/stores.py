"""Stores that belong to one test, and the services on them with no socket between."""

from contextlib import closing, contextmanager

from tutelage import Client
from tutelage.rpc.links import DirectLink
from tutelage_learner_state.role import servicers
from tutelage_learner_state.store import open_store
from tutelage_policy.servicer import PolicyServicer


def client_on(store):
    served = servicers(store, None)
    return Client(DirectLink(*served, PolicyServicer(DirectLink(*served))))


@contextmanager
def empty_store(kind, request, folder):
    url = request.getfixturevalue("own_redis").url if kind == "redis" else None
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
