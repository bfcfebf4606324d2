"""The RPC reference, from the descriptor set that holds the protos' comments."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor_pb2 import (
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

from scripts.reference.markdown import link, table
from tutelage.rpc.serving.scopes import SCOPES_OF

PACKAGE = "tutelage.v1"
Location = tuple[int, ...]
"""Where an element is in its file: alternately a descriptor's field number and an index."""


def page() -> Iterator[str]:
    described = FileDescriptorSet.FromString((files(PACKAGE) / "descriptors.binpb").read_bytes())
    protos = [Proto(file) for file in described.file if file.package == PACKAGE]
    yield "# RPCs"
    yield (
        f"The package is `{PACKAGE}`. [API](api.md) describes retries, errors and limits. "
        "A call's key needs one of its [scopes](../operating/security.md#scopes)."
    )
    for proto in protos:
        yield from proto.services()
    yield "## Messages and enums"
    for name, blocks in sorted(entry for proto in protos for entry in proto.types()):
        yield f"### {name}"
        yield from blocks


class Proto:
    """One .proto file, as blocks of Markdown."""

    def __init__(self, file: FileDescriptorProto) -> None:
        self._file = file
        self._comments = {
            tuple(location.path): location.leading_comments.replace("\n ", "\n").strip()
            for location in file.source_code_info.location
        }

    def services(self) -> Iterator[str]:
        for at, service in _children(self._file, "service"):
            yield f"## {service.name}"
            yield self._comments[at]
            yield table(
                ("RPC", "Does", "Takes and returns", "Scopes"),
                (self._rpc(where, rpc) for where, rpc in _children(service, "method", at)),
            )

    def types(self) -> Iterator[tuple[str, list[str]]]:
        """Each message and enum, with its name."""
        yield from self._types(self._file, "message_type", (), "")

    def _types(
        self, parent: Any, messages: str, inside: Location, prefix: str
    ) -> Iterator[tuple[str, list[str]]]:
        for at, enum in _children(parent, "enum_type", inside):
            values = [(f"`{v.name}`", self._comments[w]) for w, v in _children(enum, "value", at)]
            yield prefix + enum.name, [self._comments[at], table(("Value", "Meaning"), values)]
        for at, message in _children(parent, messages, inside):
            if not message.options.map_entry:
                name = prefix + message.name
                fields = table(("Field", "Type", "Meaning"), self._fields(at, message))
                yield name, [self._comments[at], fields]
                yield from self._types(message, "nested_type", at, f"{name}.")

    def _rpc(self, at: Location, rpc: Any) -> tuple[str, ...]:
        takes = "stream " * rpc.client_streaming + _named(rpc.input_type)
        returns = "stream " * rpc.server_streaming + _named(rpc.output_type)
        scopes = ", ".join(f"`{scope}`" for scope in sorted(SCOPES_OF[rpc.name]))
        return f"`{rpc.name}`", self._comments[at], f"{takes} → {returns}", scopes

    def _fields(self, at: Location, message: Any) -> Iterator[tuple[str, ...]]:
        oneofs = dict(enumerate(_children(message, "oneof_decl", at)))
        for where, field in _children(message, "field", at):
            in_oneof = field.HasField("oneof_index") and not field.proto3_optional
            if in_oneof and field.oneof_index in oneofs:
                declared, oneof = oneofs.pop(field.oneof_index)
                yield f"`{oneof.name}`", "one of:", self._comments[declared]
            yield "↳ " * in_oneof + f"`{field.name}`", _type(field, message), self._comments[where]


def _children(parent: Any, field: str, at: Location = ()) -> Iterator[tuple[Location, Any]]:
    number = parent.DESCRIPTOR.fields_by_name[field].number
    for index, child in enumerate(getattr(parent, field)):
        yield (*at, number, index), child


def _type(field: Any, message: Any) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of " + " to ".join(_type(part, entry) for part in entry.field)
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    label = (
        "repeated " * (field.label == field.LABEL_REPEATED) + "optional " * field.proto3_optional
    )
    return label + (_named(field.type_name) if field.type_name else scalar)


def _named(full_name: str) -> str:
    name = full_name.removeprefix(f".{PACKAGE}.")
    return link(name) if name != full_name else f"`{full_name.rpartition('.')[2]}`"
