"""The RPCs that stream a file, as a plain upload or download with its other fields in the query."""

import codecs
import json
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

from tutelage.core.errors import InvalidArgument
from tutelage.rpc.limits import DOCUMENT_PIECE_CHARACTERS
from tutelage_gateway.bodies import MAX_FILE_BYTES
from tutelage_gateway.descriptors import download_field, upload_field
from tutelage_gateway.errors import WrongMediaType
from tutelage_gateway.exchange import HttpExchange
from tutelage_gateway.messages import from_query, to_json


class Upload(HttpExchange):
    """By PUT, which no HTML form can send, and a page of another site cannot without asking."""

    _most_bytes = MAX_FILE_BYTES

    async def _prepare(self) -> None:
        if self._request.content_type.startswith("multipart/"):
            raise WrongMediaType("send the file itself as the body, as `curl -T FILE` does")
        await super()._prepare()
        self._messages = self._pieces()

    def _pieces(self) -> Iterator[Any]:
        field = upload_field(self._route.rpc)
        message = from_query(self._request.query.items(), self._route.request_type)
        if getattr(message, field.name):
            raise InvalidArgument(f"the body is the {field.name}, not the query", field.name)
        read = partial(self._body.read, DOCUMENT_PIECE_CHARACTERS)
        blocks = chain([first := read()], iter(read, b""))
        for piece in blocks if field.type == field.TYPE_BYTES else _as_text(blocks, first):
            setattr(message, field.name, piece)
            yield message
            message = self._route.request_type()

    def _receive(self) -> Any:
        return next(self._messages, None)

    def _answer(self) -> None:
        result = self._call_method()
        if self._route.many_responses:
            self._output.keep(b"[%s]\n" % b",\n".join(map(to_json, result)))
        else:
            self._output.keep(to_json(result) + b"\n")


def _as_text(blocks: Iterator[bytes], start: bytes) -> Iterator[str]:
    try:
        yield from chain([""], codecs.iterdecode(blocks, json.detect_encoding(start)))
    except UnicodeError:
        raise InvalidArgument("the file is not text; save it as UTF-8", "document") from None


class Download(HttpExchange):
    def _receive(self) -> Any:
        return from_query(self._request.query.items(), self._route.request_type)

    def _answer(self) -> None:
        field = download_field(self._route.rpc)
        binary = field.type == field.TYPE_BYTES
        if binary:
            self._output.headers["Content-Type"] = "application/octet-stream"
        with closing(self._call_method()) as responses:
            for response in responses:
                piece = getattr(response, field.name)
                self._output.write(piece if binary else piece.encode())
