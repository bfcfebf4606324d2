"""Running refits in a child process, so that a fit takes no turns from teaching in the parent.

The child opens no socket and no store, and holds no key. It sends each call up a pipe, and the
parent makes it for the tenant whose refit it is. The child ends as soon as that pipe closes, so it
cannot outlive its parent.
"""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

import msgspec
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass
from msgspec import Struct

from tutelage.core.errors import TutelageError, Unavailable
from tutelage.core.releases import Refit, RefitUpdate
from tutelage.rpc.calls import Metadata
from tutelage.rpc.status import error_for
from tutelage.rpc.transports import Transport
from tutelage.telemetry import logs
from tutelage.telemetry.context import CARRIED
from tutelage.telemetry.process import Settings
from tutelage_fitter.attempts import attempt
from tutelage_fitter.client import CALL_SECONDS, FitterClient

# Ctrl-C reaches the whole process group, and it is for the parent to act on.
_PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"import {__name__} as child; child.main()"
)
_NICENESS = 10


class _Job(Struct, tag=True):
    course_id: str
    refit: Refit
    telemetry: Settings
    carried: Metadata


class _Call(Struct, tag=True):
    shape: str
    path: str
    requests: list[bytes]


class _Reply(Struct, tag=True):
    responses: list[bytes]


class _Failure(Struct, tag=True):
    code: str
    message: str
    field: str = ""


class _Done(Struct, tag=True):
    update: RefitUpdate


_Message = _Job | _Call | _Reply | _Failure | _Done


def _send(pipe: IO[bytes], message: _Message) -> None:
    data = msgspec.msgpack.encode(message)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    """What arrives until the other end closes."""
    while (size := int.from_bytes(pipe.read(8))) and len(data := pipe.read(size)) == size:
        yield msgspec.msgpack.decode(data, type=_Message)


class RefitProcess:
    """The parent's side. The child starts at the first refit, and again if it has died."""

    def __init__(self, telemetry: Settings) -> None:
        self._telemetry = telemetry
        self._child: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = False, threading.Lock()

    def attempt(self, transport: Transport, course_id: str, refit: Refit) -> RefitUpdate:
        """Like `attempts.attempt`, and one at a time. A child that dies makes it `Unavailable`."""
        child = self._running()
        assert child.stdin
        assert child.stdout
        try:
            with suppress(BrokenPipeError):
                _send(child.stdin, _Job(course_id, refit, self._telemetry, CARRIED.get()))
                for message in _messages(child.stdout):
                    if isinstance(message, _Done):
                        return message.update
                    if isinstance(message, _Failure):
                        raise error_for(message.code, message.message)
                    _send(child.stdin, _relay(transport, message))
        except TutelageError:  # the child reported it, and is ready for another refit
            raise
        except BaseException:
            _end(child)
            raise
        raise Unavailable(f"the process that fits ended with status {_end(child)}")

    def _running(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise Unavailable("the server is stopping")
            if self._child is None or self._child.poll() is not None:
                command = [sys.executable, "-P", "-c", _PROGRAM]
                pipe = subprocess.PIPE
                self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe)
            return self._child

    def close(self) -> None:
        """End the child. A refit that it was running is left for the next start to resume."""
        with self._lock:
            self._closed = True
            if self._child:
                self._child.kill()
                self._child.wait()


def _end(child: "subprocess.Popen[bytes]") -> int:
    child.kill()
    with suppress(BrokenPipeError), child:  # which closes its pipes
        pass
    return child.wait()


def _relay(transport: Transport, call: _Call) -> _Reply | _Failure:
    rpc = descriptor_pool.Default().FindMethodByName(call.path[1:].replace("/", "."))
    asked, answered = GetMessageClass(rpc.input_type), GetMessageClass(rpc.output_type)
    method = transport.bind(
        call.shape,
        call.path,
        request_serializer=asked.SerializeToString,
        response_deserializer=answered.FromString,
    )
    requests = map(asked.FromString, call.requests)
    try:
        found = method(requests if rpc.client_streaming else next(requests), CALL_SECONDS)
        responses = found if rpc.server_streaming else [found]
        return _Reply([response.SerializeToString() for response in responses])
    except TutelageError as error:
        return _Failure(error.code, str(error), error.field)


class _Parent(Transport):
    """The child's side. Its threads take turns to make a call."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outgoing, self._turn = outgoing, threading.Lock()
        threading.Thread(target=self._listen, args=[incoming], name="parent", daemon=True).start()

    def _listen(self, incoming: IO[bytes]) -> None:
        try:
            for message in _messages(incoming):
                self.inbox.put(message)
        finally:
            os._exit(0)

    def send(self, message: _Message) -> None:
        with suppress(BrokenPipeError):  # `_listen` is about to end the process
            _send(self._outgoing, message)

    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        def call(request: Any, timeout: float | None = None, metadata: Metadata = ()) -> Any:
            requests = request if shape.startswith("stream") else [request]
            asked = _Call(shape, path, list(map(codecs["request_serializer"], requests)))
            with self._turn:
                self.send(asked)
                reply = self.inbox.get()
            if isinstance(reply, _Failure):
                raise error_for(reply.code, reply.message, reply.field)
            responses = map(codecs["response_deserializer"], reply.responses)
            return responses if shape.endswith("stream") else next(responses)

        return call

    def close(self) -> None:
        """The pipe lasts as long as the process."""


def main() -> None:
    """Run the refits that the parent sends."""
    parent = _Parent(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # so that nothing a library prints can reach the pipe
    os.nice(_NICENESS)
    client = FitterClient(parent, timeout=CALL_SECONDS)
    while True:
        job: _Job = parent.inbox.get()
        as_json = job.telemetry.get("log_format") == "json"
        logs.configure("worker", as_json, job.telemetry.get("log_level", "info"))
        CARRIED.set(job.carried)
        try:
            parent.send(_Done(attempt(client, job.course_id, job.refit)))
        except TutelageError as error:
            parent.send(_Failure(error.code, str(error)))
