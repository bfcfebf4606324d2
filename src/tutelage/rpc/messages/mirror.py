"""Converts between a message and the struct that mirrors it, field for field by name.

For messages off the hot path. Events and decisions have faster conversions of their own.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from enum import Enum
from typing import Any, TypeAlias, TypeVar

import msgspec
from google.protobuf.descriptor import EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp
from msgspec import Struct

from tutelage.core.errors import InvalidArgument

MessageT = TypeVar("MessageT", bound=Message)
StructT = TypeVar("StructT", bound=Struct)

Fields: TypeAlias = Any
"""A dict of a message's fields, which its parent builds in place; a message would be copied.

protobuf takes one wherever it takes a message, but the generated stubs do not say so.
"""


def to_message(struct: Struct, message_type: type[MessageT]) -> MessageT:
    fields = message_type.DESCRIPTOR.fields_by_name
    values = msgspec.structs.asdict(struct).items()
    return message_type(**{name: _argument(value, fields[name]) for name, value in values})


def from_message(message: Message, struct_type: type[StructT]) -> StructT:
    """Fields that the struct lacks are left behind."""
    try:
        return msgspec.convert(_values(message), struct_type)
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"{message.DESCRIPTOR.name} is invalid: {error}") from None


def enum_number(member: Enum, descriptor: EnumDescriptor) -> Any:
    return descriptor.values_by_name[_prefix(descriptor) + member.name].number


def enum_text(number: int, descriptor: EnumDescriptor) -> str:
    """A value's name as the domain spells it. One that is newer than this code is unspecified."""
    value = descriptor.values_by_number.get(number, descriptor.values[0])
    return str(value.name).removeprefix(_prefix(descriptor)).lower()


def _prefix(descriptor: EnumDescriptor) -> str:
    return str(descriptor.values[0].name).removesuffix("UNSPECIFIED")


def _argument(value: Any, field: Any) -> Any:
    match value:
        case Struct():
            return to_message(value, GetMessageClass(field.message_type))
        case Enum():
            return enum_number(value, field.enum_type)
        case datetime():
            stamp = Timestamp()
            stamp.FromDatetime(value)
            return stamp
        case dict():
            entry = field.message_type.fields_by_name["value"]
            return {key: _argument(element, entry) for key, element in value.items()}
        case tuple():
            return [_argument(element, field) for element in value]
    return value


def _values(message: Message) -> dict[str, Any]:
    return {
        field.name: _value(getattr(message, field.name), field)
        for field in message.DESCRIPTOR.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _value(value: Any, field: Any) -> Any:
    match value:
        case Timestamp():
            return value.ToDatetime(UTC)
        case Message():
            return _values(value)
        case Mapping():
            entry = field.message_type.fields_by_name["value"]
            return {key: _value(value[key], entry) for key in sorted(value)}
        case int() if field.type == FieldDescriptor.TYPE_ENUM:
            return enum_text(value, field.enum_type)
        case str() | int() | float():
            return value
    return [_value(element, field) for element in value]
