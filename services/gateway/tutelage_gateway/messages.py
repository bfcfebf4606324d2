"""Messages as protobuf's JSON, or from a query string, with errors that name the field.

`json_format` names a field only in prose, and would take a fifth of what the gateway spends on a
call. So objects, lists and plain values are walked here, and it converts the other values.
"""

import codecs
import difflib
import math
from collections.abc import Callable, Iterable
from functools import cache, partial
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
_PLAIN: dict[int, tuple[type, ...]] = {
    FieldDescriptor.TYPE_STRING: (str,),
    FieldDescriptor.TYPE_BOOL: (bool,),
    FieldDescriptor.TYPE_DOUBLE: (float, int),
    FieldDescriptor.TYPE_INT32: (int,),
    FieldDescriptor.TYPE_UINT32: (int,),
}
"""The types of field whose values are the same in JSON as in Python."""
_TIMES = {
    "google.protobuf.Timestamp": 'a time with its zone, such as "2025-09-01T08:30:00Z"',
    "google.protobuf.Duration": 'a string of seconds, such as "12.5s"',
}
_SCALARS = {
    FieldDescriptor.CPPTYPE_STRING: "a string",
    FieldDescriptor.CPPTYPE_BOOL: "true or false",
    FieldDescriptor.CPPTYPE_DOUBLE: "a number",
    FieldDescriptor.CPPTYPE_FLOAT: "a number",
    FieldDescriptor.CPPTYPE_INT32: "a whole number that fits in 32 bits",
    FieldDescriptor.CPPTYPE_INT64: "a whole number that fits in 64 bits",
    FieldDescriptor.CPPTYPE_UINT32: "a whole number from 0 to 4294967295",
    FieldDescriptor.CPPTYPE_UINT64: "a whole number from 0 that fits in 64 bits",
}


def to_json(message: Message) -> bytes:
    """Zeros, `false` and empty lists are written too, so that a caller need not know defaults."""
    return msgspec.json.encode(_values(message))


def from_json(data: bytes, message_type: type[Message]) -> Any:
    try:
        values = msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8))
    except (ValueError, RecursionError) as error:
        hint = "" if data.strip() else "; send {} for a request with no fields"
        cause = str(error).removeprefix("JSON is malformed: ")
        raise InvalidArgument(f"the request is not JSON: {cause}{hint}") from None
    if len(data) > _MOST_VALUES and _is_too_many(values):
        raise InvalidArgument(f"the request has over {_MOST_VALUES:,} values; send smaller batches")
    return _filled(message_type(), values, "")


def from_query(parameters: Iterable[tuple[str, str]], message_type: type[Message]) -> Any:
    """A list's name is repeated, as in `skills=a&skills=b`, and an inner field's has dots."""
    values: dict[str, Any] = {}
    for name, text in parameters:
        *parents, last = name.split(".")
        inner, message = values, message_type.DESCRIPTOR
        for parent in parents:
            field = _field(message, parent, "")
            if field.repeated or not field.nested:
                raise InvalidArgument(f"there is no parameter {quote(name)}", name)
            inner, message = inner.setdefault(field.name, {}), field.descriptor.message_type
        field = _field(message, last, "".join(f"{parent}." for parent in parents))
        value = _TRUTHS.get(text.lower(), text) if bool in field.plain else text
        if field.nested:
            raise InvalidArgument(f"give each field of {name} apart, as {name}.FIELD", name)
        if field.repeated:
            inner.setdefault(field.name, []).append(value)
        elif inner.setdefault(field.name, value) != value:
            raise InvalidArgument(f"{name} is given twice", name)
    return _filled(message_type(), values, "")


class _Field:
    """What a descriptor says, looked up once.

    Attributes:
        nested: It holds one or more messages that are objects in JSON.
        plain: The types of JSON value that it can be set to as they are.
        to_json: Converts its value, or is None if there is no need.
    """

    def __init__(self, field: Any) -> None:
        self.descriptor, self.name, self.json_name = field, field.name, field.json_name
        self.oneof = field.containing_oneof and field.containing_oneof.name
        self.repeated = is_repeated(field)
        self.nested = is_ours(field.message_type) and not is_map(field)
        self.time = not self.repeated and _type_name(field) in _TIMES
        self.plain = () if self.repeated else _PLAIN.get(field.type, ())
        self.to_json: Callable[[Any], Any] | None = self._converted
        if self.nested:
            self.to_json = (lambda each: [*map(_values, each[:])]) if self.repeated else _values
        elif self.time:
            self.to_json = lambda time: time.ToJsonString()
        elif float in self.plain:
            self.to_json = lambda x: x if math.isfinite(x) else self._converted(x)
        elif self.plain:
            self.to_json = None

    def _converted(self, value: Any) -> Any:
        alone = GetMessageClass(self.descriptor.containing_type)(**{self.name: value})
        return _by_library(alone)[self.json_name]


_by_library = partial(json_format.MessageToDict, always_print_fields_with_no_presence=True)


@cache
def _layout(message: Any) -> tuple[dict[str, _Field], dict[str, Any]]:
    """A message's fields under both of their names, and its JSON when nothing is set."""
    fields = {
        name: each for each in map(_Field, message.fields) for name in (each.json_name, each.name)
    }
    return fields, _by_library(GetMessageClass(message)())


def _values(message: Message) -> dict[str, Any]:
    fields, defaults = _layout(message.DESCRIPTOR)
    values = defaults.copy()
    for described, value in message.ListFields():
        field = fields[described.name]
        values[field.json_name] = field.to_json(value) if field.to_json else value
    return values


def _filled(message: Any, values: Any, prefix: str) -> Any:
    """Set a message's fields. `prefix` is its path in the request, and a dot."""
    if values == []:  # as PHP writes an empty object
        return message
    if not isinstance(values, dict):
        raise InvalidArgument(f"{prefix[:-1] or 'the request'} must be an object", prefix[:-1])
    fields = _layout(message.DESCRIPTOR)[0]
    for key, value in values.items():
        field = fields.get(key) or _field(message.DESCRIPTOR, key, prefix)
        path = prefix + field.name
        if key != field.name and field.name in values:
            raise InvalidArgument(f"{path} is given twice", path)
        if value is None:
            continue
        if field.oneof and (other := message.WhichOneof(field.oneof)):
            raise InvalidArgument(f"give {prefix}{other} or {path}, not both", path)
        try:
            _set(message, field, value, path)
        except _UNREADABLE:
            given = quote(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
            problem = f"{path} must be {_expected(field.descriptor)}, not {given[:80]}"
            raise InvalidArgument(problem, path) from None
    return message


def _set(message: Any, field: _Field, value: Any, path: str) -> None:
    if type(value) in field.plain:
        setattr(message, field.name, value)
    elif field.nested and not field.repeated:
        inner = getattr(message, field.name)
        inner.SetInParent()
        _filled(inner, value, f"{path}.")
    elif field.nested and isinstance(value, list):
        for index, each in enumerate(value):
            _filled(getattr(message, field.name).add(), each, f"{path}[{index}].")
    elif field.time:
        getattr(message, field.name).FromJsonString(value)
    elif _holds_bool(value) and field.descriptor.type != FieldDescriptor.TYPE_BOOL:
        raise TypeError  # `json_format` would take it for 0 or 1
    elif not (field.repeated and value == []):
        json_format.ParseDict({field.name: value}, message)


def _holds_bool(value: Any) -> bool:
    return bool in map(type, value if isinstance(value, list) else [value])


def _field(message: Any, key: str, prefix: str) -> _Field:
    """An unknown field is refused, since a misspelt one would lose what it says."""
    fields = _layout(message)[0]
    if key in fields:
        return fields[key]
    near = difflib.get_close_matches(key[:100], fields, 1)
    names = ", ".join(field.json_name for field in message.fields) or "none"
    hint = f"did you mean {near[0]}?" if near else f"{message.name} has {names}"
    raise InvalidArgument(f"there is no field {quote(prefix + key)}; {hint}", prefix + key)


def _expected(field: Any) -> str:
    if is_map(field):
        return (
            f"an object with {_expected(field.message_type.fields_by_name['value'])} for each key"
        )
    if field.enum_type:
        one = "one of " + ", ".join(value.name for value in field.enum_type.values[1:])
    elif field.type == field.TYPE_BYTES:
        one = "a string in base64"
    else:
        one = _TIMES.get(_type_name(field)) or _SCALARS.get(field.cpp_type, "an object")
    return f"a list, each {one}" if is_repeated(field) else one


def _type_name(field: Any) -> str:
    return str(field.message_type.full_name) if field.message_type else ""


def _is_too_many(values: Any) -> bool:
    found = [values]
    for value in found:
        if isinstance(value, dict | list):
            found.extend(value.values() if isinstance(value, dict) else value)
            if len(found) > _MOST_VALUES:
                return True
    return False
