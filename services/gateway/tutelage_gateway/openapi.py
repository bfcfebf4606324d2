"""The OpenAPI 3.1 description of the gateway, from the protos and their comments."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from tutelage.rpc.serving.dispatch import Route
from tutelage_gateway.descriptors import (
    PACKAGE,
    comments,
    download_field,
    is_map,
    is_ours,
    is_repeated,
    upload_field,
)
from tutelage_gateway.errors import STATUS_OF
from tutelage_gateway.exports import EXPORTS, Export

Json = dict[str, Any]

_STRING = {"type": "string"}
_FILE = {"type": "string", "format": "binary"}
_SCALARS: dict[int | str, Json] = {
    FieldDescriptor.CPPTYPE_STRING: _STRING,
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0, "maximum": 2**32 - 1},
    FieldDescriptor.CPPTYPE_INT64: _STRING | {"format": "int64", "pattern": "^-?[0-9]+$"},
    FieldDescriptor.CPPTYPE_UINT64: _STRING | {"format": "uint64", "pattern": "^[0-9]+$"},
    "google.protobuf.Timestamp": _STRING | {"format": "date-time"},
    "google.protobuf.Duration": _STRING | {"pattern": r"^-?[0-9]+(\.[0-9]{1,9})?s$"},
}
_ERROR = {
    "type": "object",
    "description": "Why a call failed.",
    "required": ["code", "message"],
    "properties": {
        "code": _STRING
        | {"description": "The kind of failure.", "enum": [*map(str.lower, STATUS_OF)]},
        "message": _STRING | {"description": "The cause, in words. Do not parse it."},
        "field": _STRING | {"description": "The field at fault, as the protos spell it."},
        "details": {
            "type": "array",
            "description": "The same for Connect's clients, as google.rpc messages in base64.",
            "items": {
                "type": "object",
                "properties": {"type": _STRING, "value": _STRING, "debug": {"type": "object"}},
            },
        },
    },
}
_FAILURE = {"$ref": "#/components/responses/Failure"}


def document(routes: Mapping[str, Route]) -> Json:
    schemas = _Schemas()
    paths = {path: dict(_operations(route, schemas)) for path, route in routes.items()}
    for name, export in EXPORTS.items():
        paths[f"/export/{name}"] = {"get": _export(name, export, routes[export.rpc])}
    services = dict.fromkeys(route.rpc.containing_service for route in routes.values())
    tags = [{"name": s.name, "description": comments()[s.full_name]} for s in services]
    failure = {"description": "The call failed.", "content": _json(_reference("Error"))}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Tutelage",
            "version": version("tutelage"),
            "description": "Each RPC is a POST of protobuf's JSON, as in the Connect protocol.",
        },
        "tags": [
            *tags,
            {"name": "Exports", "description": "Files that take several RPCs to make."},
        ],
        "security": [{"apiKey": []}, {}],
        "paths": paths,
        "components": {
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
            "responses": {"Failure": failure},
            "schemas": dict(sorted((schemas.named | {"Error": _ERROR}).items())),
        },
    }


class _Schemas:
    """Describes each message and enum as it is first met."""

    def __init__(self) -> None:
        self.named: Json = {}

    def message(self, message: Any) -> Json:
        if (name := _name(message)) not in self.named:
            schema = self.named[name] = {"type": "object"}
            schema["description"] = comments()[message.full_name]
            schema["properties"] = {
                field.json_name: self.field(field) | {"description": _comment(field)}
                for field in message.fields
            }
            if required := [field.json_name for field in message.fields if _is_required(field)]:
                schema["required"] = required
        return _reference(name)

    def field(self, field: Any) -> Json:
        if is_map(field):
            values = self.field(field.message_type.fields_by_name["value"])
            return {"type": "object", "additionalProperties": values}
        one = self._value(field)
        return {"type": "array", "items": one} if is_repeated(field) else one

    def _value(self, field: Any) -> Json:
        if field.enum_type:
            return self._enum(field.enum_type)
        if is_ours(field.message_type):
            return self.message(field.message_type)
        if field.type == field.TYPE_BYTES:
            return _STRING | {"format": "byte"}
        return _SCALARS.get(
            field.message_type.full_name if field.message_type else field.cpp_type, {}
        )

    def _enum(self, enum: Any) -> Json:
        names = [value.name for value in enum.values]
        lines = (f"- `{name}`: {comments()[f'{enum.full_name}.{name}']}" for name in names)
        description = "\n".join([comments()[enum.full_name], "", *lines])
        self.named[_name(enum)] = _STRING | {"description": description, "enum": names}
        return _reference(_name(enum))


def _operations(route: Route, schemas: _Schemas) -> Iterator[tuple[str, Json]]:
    rpc, about = route.rpc, comments()[route.rpc.full_name]
    result = schemas.message(rpc.output_type)
    answer = _json({"type": "array", "items": result} if rpc.server_streaming else result)

    def operation(suffix: str, description: str, content: Json, **more: Any) -> Json:
        tag = rpc.containing_service.name
        return _operation(rpc.name + suffix, tag, description, route, content) | more

    body = {"required": True, "content": _json(schemas.message(rpc.input_type))}
    yield "post", operation("", about, answer, requestBody=body)
    if file := upload_field(rpc):
        body = {"required": True, "content": {"application/octet-stream": {"schema": _FILE}}}
        query = list(_query(rpc.input_type, schemas, file))
        words = f"{about}\n\nThe body is the whole file."
        yield "put", operation("File", words, answer, requestBody=body, parameters=query)
    if file := download_field(rpc):
        binary = file.type == file.TYPE_BYTES
        content = {"application/octet-stream": {"schema": _FILE}} if binary else _json({})
        words = f"{about}\n\nThe response is the whole `{file.name}`, and nothing else."
        query = list(_query(rpc.input_type, schemas))
        yield "get", operation("File", words, content, parameters=query)


def _export(name: str, export: Export, route: Route) -> Json:
    parameters = [
        {
            "name": key,
            "in": "query",
            "description": each.description,
            "required": each.default is None,
            "schema": _STRING
            | ({"enum": each.choices, "default": each.default} if each.choices else {}),
        }
        for key, each in export.parameters.items()
    ]
    kinds = (media_type.partition(";")[0] for media_type in export.media_types)
    content = {kind: {"schema": {} if kind == "application/json" else _FILE} for kind in kinds}
    operation = _operation(f"Export{name.title()}", "Exports", export.description, route, content)
    return operation | {"parameters": parameters}


def _operation(name: str, tag: str, description: str, route: Route, content: Json) -> Json:
    scopes = " or ".join(f"`{scope}`" for scope in sorted(route.scopes))
    success = {"description": "The call succeeded.", "content": content}
    return {
        "operationId": name,
        "tags": [tag],
        "description": f"{description}\n\nA key needs the scope {scopes}.",
        "responses": {"200": success, "4XX": _FAILURE, "5XX": _FAILURE},
    }


def _query(message: Any, schemas: _Schemas, file: Any = None) -> Iterator[Json]:
    """The fields that fit in a query. Those of inner messages are left to the docs."""
    for field in message.fields:
        if field is not file and not is_ours(field.message_type):
            about = {"description": _comment(field), "required": _is_required(field)}
            yield {"name": field.name, "in": "query", **about, "schema": schemas.field(field)}


def _comment(field: Any) -> str:
    """A field's own comment, and that of its oneof, which JSON has no place for."""
    own, oneof = comments()[field.full_name], field.containing_oneof
    if not oneof or len(oneof.fields) < 2:
        return own
    names = ", ".join(f"`{each.json_name}`" for each in oneof.fields)
    return f"{own}\n\nOnly one of {names} may be set. {comments()[oneof.full_name]}"


def _is_required(field: Any) -> bool:
    return comments()[field.full_name].startswith("Required.")


def _name(described: Any) -> str:
    return str(described.full_name).removeprefix(f"{PACKAGE}.")


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
