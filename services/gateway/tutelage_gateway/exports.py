"""The files that the `export` commands write, made by the same code and sent as they are made."""

from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, cast

import msgspec
from aiohttp import web
from msgspec import Struct

from tutelage.client import Client
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.export import WRITERS
from tutelage.rpc.serving.dispatch import Dispatcher
from tutelage.rpc.transports import Transport
from tutelage_gateway.exchange import HttpExchange

_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "csv.gz": "application/gzip",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}


class Parameter(Struct, frozen=True):
    """One with no default is required."""

    description: str
    default: str | None = None
    choices: tuple[str, ...] = ()


class Export(Struct, frozen=True):
    """A file that takes several RPCs to make.

    Attributes:
        rpc: The path of the RPC whose scopes it needs, and under whose name it is counted.
        write: Takes a client, the file and the parameters.
    """

    description: str
    rpc: str
    parameters: Mapping[str, Parameter]
    write: Callable[..., object]

    @property
    def media_types(self) -> list[str]:
        formats = self.parameters["format"].choices if "format" in self.parameters else ["json"]
        return [_MEDIA_TYPES[name] for name in formats]


def _write_events(client: Client, file: BinaryIO, course_id: str, format: str) -> None:
    WRITERS[format](file, client.export_events(course_id))


def _write_learner(client: Client, file: BinaryIO, course_id: str, learner_id: str) -> None:
    record = msgspec.json.encode(client.export_learner(course_id, learner_id))
    file.write(msgspec.json.format(record) + b"\n")


def _write_model(client: Client, file: BinaryIO, course_id: str, release_id: str) -> None:
    file.write(client.export_model(course_id, release_id)[1].text().encode())


_COURSE = {"course_id": Parameter("The course.")}
EXPORTS = {
    "events": Export(
        "A course's events, a row for each, as `tutelage export` writes them.",
        "/tutelage.v1.LearnerStateService/ListEvents",
        _COURSE | {"format": Parameter("The file's format.", "csv", tuple(WRITERS))},
        _write_events,
    ),
    "learner": Export(
        "Everything held on a learner in a course, as `tutelage learner export` writes it. "
        "It reads their belief too, so a key with the scope `fit` also needs `teach`.",
        "/tutelage.v1.LearnerStateService/ListEvents",
        _COURSE | {"learner_id": Parameter("The learner.")},
        _write_learner,
    ),
    "model": Export(
        "A release's model file, which PublishRelease takes.",
        "/tutelage.v1.LearnerStateService/GetRelease",
        _COURSE | {"release_id": Parameter("The release. Empty means the live one.", "")},
        _write_model,
    ),
}


class ExportDownload(HttpExchange, Transport):
    """It is also the client's transport, so that each RPC that it makes passes the gate."""

    def __init__(self, dispatcher: Dispatcher, name: str, request: web.Request) -> None:
        self._name, self._export = name, EXPORTS[name]
        super().__init__(dispatcher, dispatcher.routes[self._export.rpc], request)

    def _answer(self) -> None:
        self._dispatcher.gate.charge(self.admit(), 1)
        arguments = self._receive()
        ending = arguments.get("format", "json")
        self._output.headers["Content-Type"] = _MEDIA_TYPES[ending]
        self._output.headers["Content-Disposition"] = f"attachment; filename={self._name}.{ending}"
        self._export.write(Client(self), cast(BinaryIO, self._output), **arguments)

    def _receive(self) -> dict[str, str]:
        known, given = self._export.parameters, dict[str, str]()
        for spelt, value in self._request.query.items():
            name = spelt.replace("Id", "_id")
            if name not in known:
                problem = f"there is no parameter {quote(spelt)}; choose from {', '.join(known)}"
                raise InvalidArgument(problem, spelt)
            if given.setdefault(name, value) != value:
                raise InvalidArgument(f"{name} is given twice", name)
        for name, parameter in known.items():
            if name not in given and parameter.default is None:
                raise InvalidArgument(f"{name} is required", name)
            value = given.setdefault(name, parameter.default or "")
            if parameter.choices and value not in parameter.choices:
                raise InvalidArgument(f"{name} is one of {', '.join(parameter.choices)}", name)
        return given

    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        def attempt(request: Any) -> Any:
            route, gate = self._dispatcher.routes[path], self._dispatcher.gate
            call = gate.admit(route.scopes, self._metadata, self._time_remaining())
            gate.charge(call, 1)
            response = route.method(request, call)
            return list(response) if route.many_responses else response

        # A download cannot be resumed, so one that is over its tenant's rate is slowed.
        return lambda request, **_: self._within_rate(lambda: attempt(request))

    def close(self) -> None:
        """It has no connection of its own."""
