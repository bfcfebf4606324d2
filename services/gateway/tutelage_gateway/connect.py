"""An RPC by POST, in the forms of the Connect protocol: https://connectrpc.com/docs/protocol."""

import struct
from contextlib import closing
from typing import Any

import msgspec
from aiohttp import web

from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.rpc.limits import MAX_MESSAGE_BYTES
from tutelage.rpc.serving.dispatch import Dispatcher, Route
from tutelage_gateway.bodies import MAX_FILE_BYTES
from tutelage_gateway.descriptors import upload_field
from tutelage_gateway.errors import TooLarge, UnknownEncoding, WrongMediaType, error_object
from tutelage_gateway.exchange import HttpExchange
from tutelage_gateway.messages import from_json, to_json

_ENVELOPE = struct.Struct(">BI")  # flags, and the length of the message that follows
_END_OF_STREAM = 2


def posted(dispatcher: Dispatcher, route: Route, request: web.Request) -> HttpExchange:
    media_type = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    streams = route.many_requests or route.many_responses
    enveloped = media_type in ("application/connect+json", "application/connect+proto")
    form = _Enveloped if streams and enveloped else _Unary
    return form(dispatcher, route, request, media_type)


class _Posted(HttpExchange):
    def __init__(
        self, dispatcher: Dispatcher, route: Route, request: web.Request, media_type: str
    ) -> None:
        super().__init__(dispatcher, route, request)
        self._media_type, self._is_json = media_type, media_type.endswith("json")
        self._output.headers["Content-Type"] = media_type

    def _check_version(self) -> None:
        if self._request.headers.get("Connect-Protocol-Version", "1") != "1":
            raise InvalidArgument("Connect-Protocol-Version must be 1")

    def _decode(self, data: bytes) -> Any:
        if self._is_json:
            return from_json(data, self._route.request_type)
        return self._route.parse(data)

    def _encode(self, message: Any) -> bytes:
        return to_json(message) if self._is_json else bytes(self._route.serialise(message))


class _Unary(_Posted):
    """One message each way. In JSON it also serves streams: one request, and a list for an answer.

    No HTML form can send either media type, and a page of another site cannot without asking first.
    """

    _received = False

    async def _prepare(self) -> None:
        self._check_media_type()
        self._check_version()
        await super()._prepare()
        unknown = self._dispatcher.gate.tenant_of(self._metadata) is None
        # A stranger's body is never waited for or kept.
        arriving = not self._request.content.is_eof()
        if unknown and arriving and (refusal := await self._on_thread(self.admit)):
            raise refusal
        await self._body.load()

    def _check_media_type(self) -> None:
        binary = self._media_type == "application/proto" and not self._route.many_responses
        if self._media_type != "application/json" and not binary:
            upload = ", or upload a file with PUT" if upload_field(self._route.rpc) else ""
            raise WrongMediaType(f"send JSON with 'Content-Type: application/json'{upload}")

    def _receive(self) -> Any:
        if self._received:
            return None
        self._received = True
        return self._decode(self._body.read())

    def _answer(self) -> None:
        if not self._route.many_responses:
            self._output.keep(self._encode(self._call_method()) + b"\n" * self._is_json)
            return
        self._output.write(b"[")
        with closing(self._call_method()) as responses:
            for number, response in enumerate(responses):
                self._output.write(b",\n" * bool(number) + to_json(response))
        self._output.write(b"]\n")


class _Enveloped(_Posted):
    """A stream as generated clients make one. The status is 200, and any error comes last."""

    _most_bytes = MAX_FILE_BYTES

    async def _prepare(self) -> None:
        self._check_version()
        if self._request.headers.get("Connect-Content-Encoding", "identity") != "identity":
            raise UnknownEncoding("a stream's Connect-Content-Encoding must be identity")
        await super()._prepare()

    def _receive(self) -> Any:
        if not (head := self._body.read(_ENVELOPE.size)):
            return None
        if len(head) == _ENVELOPE.size:
            flags, size = _ENVELOPE.unpack(head)
            if flags:
                raise InvalidArgument("a request's messages must have no flags")
            if size > MAX_MESSAGE_BYTES:
                raise TooLarge(f"a message is over {MAX_MESSAGE_BYTES // 2**20} MiB")
            if len(data := self._body.read(size)) == size:
                return self._decode(data)
        raise InvalidArgument("the stream ends in the middle of a message")

    def _answer(self) -> None:
        if not self._route.many_responses:
            self._output.keep(_enveloped(self._encode(self._call_method())))
            return
        with closing(self._call_method()) as responses:
            for response in responses:
                self._output.keep(_enveloped(self._encode(response)))
                self._output.send()

    async def _end(self, error: TutelageError | None) -> web.StreamResponse:
        last = msgspec.json.encode({"error": error_object(error)} if error else {})
        return await self._output.end(_enveloped(last, _END_OF_STREAM))


def _enveloped(data: bytes, flags: int = 0) -> bytes:
    return _ENVELOPE.pack(flags, len(data)) + data
