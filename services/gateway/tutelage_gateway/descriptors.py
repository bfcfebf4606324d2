"""What the protos say: their services, their comments, and which streams carry a file."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

PACKAGE = "tutelage.v1"

_MEMBERS = ("service", "method", "message_type", "nested_type", "enum_type", "field", "oneof_decl")


def services() -> list[ServiceDescriptor]:
    modules = (file.name.removesuffix(".proto").replace("/", ".") + "_pb2" for file in _protos())
    return [s for name in modules for s in import_module(name).DESCRIPTOR.services_by_name.values()]


@cache
def comments() -> dict[str, str]:
    """The comment on each service, RPC, message, field, enum and enum value, by its full name."""
    found = {}
    for file in _protos():
        at = {tuple(each.path): each.leading_comments for each in file.source_code_info.location}
        for name, path in _members(file, PACKAGE, ()):
            paragraphs = at.get(path, "").split("\n\n")
            found[name] = "\n\n".join(" ".join(lines.split()) for lines in paragraphs)
    return found


def is_repeated(field: Any) -> bool:
    """Older versions of protobuf have only `label`, and newer ones only `is_repeated`."""
    if hasattr(field, "is_repeated"):
        return bool(field.is_repeated)
    return bool(field.label == FieldDescriptor.LABEL_REPEATED)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def is_ours(message: Any) -> bool:
    """Whether it is an ordinary object in JSON, unlike a timestamp or a duration."""
    return bool(message and message.file.package != "google.protobuf")


def upload_field(rpc: Any) -> Any:
    """The field whose pieces make the file that an RPC takes, or None."""
    return _file_field(rpc.input_type) if rpc.client_streaming else None


def download_field(rpc: Any) -> Any:
    """The field whose pieces make the file that an RPC gives for one request, or None."""
    gives_stream = rpc.server_streaming and not rpc.client_streaming
    return _file_field(rpc.output_type) if gives_stream else None


def _file_field(message: Descriptor) -> Any:
    for field in message.fields:
        if (field.name == "document" or field.type == field.TYPE_BYTES) and not is_repeated(field):
            return field
    return None


def _protos() -> list[FileDescriptorProto]:
    described = FileDescriptorSet.FromString((files(PACKAGE) / "descriptors.binpb").read_bytes())
    return [file for file in described.file if file.package == PACKAGE]


def _members(parent: Any, name: str, path: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
    """Each member's full name, and its path in the file's source information."""
    for field, members in parent.ListFields():
        if field.name in (*_MEMBERS, "value"):
            for index, member in enumerate(members):
                inner = f"{name}.{member.name}", (*path, field.number, index)
                yield inner
                yield from _members(member, *inner)
