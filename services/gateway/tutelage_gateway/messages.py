"""Messages as protobuf's JSON, or from a query string, with errors that name the field."""

import difflib
from collections.abc import Iterable
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage_gateway.descriptors import is_map, is_ours, is_repeated

_MOST_VALUES = 200_000  # each takes microseconds to read, and 4 MiB could hold two million
_UNREADABLE = (json_format.ParseError, ArithmeticError, AttributeError, TypeError, ValueError)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_EXPECTED = {
    FieldDescriptor.CPPTYPE_STRING: "a string",
    FieldDescriptor.CPPTYPE_BOOL: "true or false",
    FieldDescriptor.CPPTYPE_DOUBLE: "a number",
    FieldDescriptor.CPPTYPE_FLOAT: "a number",
    FieldDescriptor.CPPTYPE_INT32: "a whole number that fits in 32 bits",
    FieldDescriptor.CPPTYPE_INT64: "a whole number that fits in 64 bits",
    FieldDescriptor.CPPTYPE_UINT32: "a whole number from 0 to 4294967295",
    FieldDescriptor.CPPTYPE_UINT64: "a whole number from 0 that fits in 64 bits",
    "google.protobuf.Timestamp": 'a time with its zone, such as "2025-09-01T08:30:00Z"',
    "google.protobuf.Duration": 'a string of seconds, such as "12.5s"',
}


def to_json(message: Message) -> bytes:
    """Zeros, `false` and empty lists are written too, so that a caller need not know defaults."""
    values = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    return msgspec.json.encode(values)


def from_json(data: bytes, message_type: type[Message]) -> Any:
    try:
        values = msgspec.json.decode(data)
    except (ValueError, RecursionError) as error:
        hint = "" if data.strip() else "; send {} for a request with no fields"
        cause = str(error).removeprefix("JSON is malformed: ")
        raise InvalidArgument(f"the request is not JSON: {cause}{hint}") from None
    if len(data) > _MOST_VALUES and _is_too_many(values):
        raise InvalidArgument(f"the request has over {_MOST_VALUES:,} values; send smaller batches")
    return _from_values(values, message_type)


def from_query(parameters: Iterable[tuple[str, str]], message_type: type[Message]) -> Any:
    """A list's name is repeated, as in `skills=a&skills=b`, and an inner field's has dots."""
    values: dict[str, Any] = {}
    for name, text in parameters:
        *parents, last = name.split(".")
        inner, message = values, message_type.DESCRIPTOR
        for parent in parents:
            field = _field(message, parent, "")
            if is_repeated(field) or not is_ours(field.message_type):
                raise InvalidArgument(f"there is no parameter {quote(name)}", name)
            inner, message = inner.setdefault(field.name, {}), field.message_type
        field = _field(message, last, "".join(f"{parent}." for parent in parents))
        value = _TRUTHS.get(text.lower(), text) if field.type == field.TYPE_BOOL else text
        if is_ours(field.message_type):
            raise InvalidArgument(f"give each field of {name} apart, as {name}.FIELD", name)
        if is_repeated(field):
            inner.setdefault(field.name, []).append(value)
        elif inner.setdefault(field.name, value) != value:
            raise InvalidArgument(f"{name} is given twice", name)
    return _from_values(values, message_type)


def _is_too_many(values: Any) -> bool:
    found = [values]
    for value in found:
        if isinstance(value, dict | list):
            found.extend(value.values() if isinstance(value, dict) else value)
            if len(found) > _MOST_VALUES:
                return True
    return False


def _from_values(values: Any, message_type: type[Message]) -> Any:
    try:
        return json_format.ParseDict(values, message_type())
    except _UNREADABLE as error:
        _raise_for_field(values, message_type.DESCRIPTOR, "")
        raise InvalidArgument(f"the request cannot be read: {error}") from None


def _raise_for_field(values: Any, message: Any, path: str) -> None:
    """Find the field that protobuf stopped at, which its own error gives only in prose."""
    if not isinstance(values, dict):
        raise InvalidArgument(f"{path or 'the request'} must be an object", path)
    prefix, chosen = path and f"{path}.", dict[str, str]()
    for key, value in values.items():
        field = _field(message, key, prefix)
        name = prefix + field.name
        if value is None:
            continue
        if (oneof := field.containing_oneof) and chosen.setdefault(oneof.name, name) != name:
            raise InvalidArgument(f"give {chosen[oneof.name]} or {name}, not both", name)
        if not _is_readable({key: value}, message):
            _raise_for_value(value, field, name)


def _raise_for_value(value: Any, field: Any, path: str) -> None:
    if is_map(field):
        values = _expected(field.message_type.fields_by_name["value"])
        raise InvalidArgument(f"{path} must be an object, with {values} for each key", path)
    if is_repeated(field):
        if not isinstance(value, list):
            raise InvalidArgument(f"{path} must be a list", path)
        for index, element in enumerate(value):
            if not _is_readable({field.name: [element]}, field.containing_type):
                value, path = element, f"{path}[{index}]"
                break
    if is_ours(field.message_type):
        _raise_for_field(value, field.message_type, path)
    given = quote(value) if isinstance(value, str) else msgspec.json.encode(value).decode()[:80]
    raise InvalidArgument(f"{path} must be {_expected(field)}, not {given}", path)


def _is_readable(values: dict[str, Any], message: Any) -> bool:
    try:
        json_format.ParseDict(values, GetMessageClass(message)())
    except _UNREADABLE:
        return False
    return True


def _field(message: Any, key: str, prefix: str) -> Any:
    """An unknown field is refused, since a misspelt one would lose what it says."""
    known = {name: field for field in message.fields for name in (field.name, field.json_name)}
    if key in known:
        return known[key]
    near = difflib.get_close_matches(key[:100], known, 1)
    names = ", ".join(field.json_name for field in message.fields) or "none"
    hint = f"did you mean {near[0]}?" if near else f"{message.name} has {names}"
    raise InvalidArgument(f"there is no field {quote(prefix + key)}; {hint}", prefix + key)


def _expected(field: Any) -> str:
    if field.enum_type:
        return "one of " + ", ".join(value.name for value in field.enum_type.values[1:])
    if field.type == field.TYPE_BYTES:
        return "a string in base64"
    kind = field.message_type.full_name if field.message_type else field.cpp_type
    return _EXPECTED.get(kind, "an object")
