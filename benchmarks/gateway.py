"""What a `Step` costs the servers over HTTP, beside the same `Step` over gRPC."""

import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from itertools import cycle

import numpy as np

from benchmarks.reporting import show
from benchmarks.serving_rig import Rig, cpu_of, rig
from tests.support.processes import Process, Service, free_port
from tutelage import Client

FLOOR = 1.5

_CLASS = [f"learner-{n}" for n in range(64)]
_ROUNDS, _WARMING, _CALLS = 80, 5, 15


def _over_grpc(on: Rig, client: Client, learner: str) -> None:
    event = on.event()
    details = {"event_id": event.id, "duration": 12.5, "decision_id": event.decision_id}
    client.step(on.course, learner, event.interaction, **details)


def _over_http(on: Rig, connection: HTTPConnection, learner: str, keep: bool) -> None:
    event = on.event()
    answer = {"itemId": event.interaction.item_id, "score": event.interaction.score}
    sent = {"id": event.id, "duration": "12.5s", "decisionId": event.decision_id, "answer": answer}
    body = json.dumps({"courseId": on.course, "learnerId": learner, "event": sent})
    path, headers = "/tutelage.v1.PolicyService/Step", {"Content-Type": "application/json"}
    connection.request("POST", path, body, headers)
    assert "decision" in json.load(connection.getresponse())
    if not keep:
        connection.close()


def _costs(on: Rig, servers: Sequence[Process], client: Client, port: int) -> np.ndarray:
    """CPU seconds for each round and way. They take short turns, so that noise hits them alike."""
    learners = cycle(_CLASS)
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        ways = [
            lambda: _over_grpc(on, client, next(learners)),
            lambda: _over_http(on, connection, next(learners), keep=True),
            lambda: _over_http(on, connection, next(learners), keep=False),
        ]
        rounds = [[cpu_of(servers, way, _CALLS) for way in ways] for _ in range(_ROUNDS)]
    return np.array(rounds[_WARMING:])


def main() -> None:
    with rig() as on, ExitStack() as running:

        def started(name: str, *arguments: object) -> tuple[Service, int]:
            port, log = free_port(), on.redis.directory / f"{name}.log"
            service = Service(log, name, "--port", 0, "--http-port", port, *arguments)
            running.callback(service.kill)
            return service, port

        on.fill(_CLASS, 30)
        whole, port = started("all", "--redis-url", on.redis.url)
        client = running.enter_context(Client(whole.address, timeout=60))
        costs = {"one process": _costs(on, [whole], client, port)}
        gateway, port = started("gateway", "--address", on.services[0].address)
        costs["roles apart"] = _costs(on, [*on.services, gateway], on.client, port)
    ratios = {name: np.median(cost[:, 1:] / cost[:, :1], axis=0) for name, cost in costs.items()}
    show(
        "The servers' CPU for a Step",
        ("", "gRPC, µs", "HTTP, times that", "with a new connection each time"),
        [
            (name, f"{np.median(cost[:, 0]) * 1e6:.0f}", *(f"{r:.2f}" for r in ratios[name]))
            for name, cost in costs.items()
        ],
    )
    if np.max(list(ratios.values())) > FLOOR:
        sys.exit(f"A Step over HTTP must cost at most {FLOOR} times one over gRPC")
