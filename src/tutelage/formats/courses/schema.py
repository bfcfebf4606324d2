"""The JSON Schema of course files, made from the models that check them.

It keeps to draft 7, which editors know best.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from tutelage.registry import KINDS

Schema = dict[str, Any]


def course_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Tutelage course file",
        "type": "object",
        "required": ["id", "kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        # Not oneOf, under which an editor would list what is wrong for the other kinds too.
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": kind}}},
                "then": {"$ref": f"#/definitions/{kind}"},
            }
            for kind in KINDS
        ],
        "definitions": {name: part for kind in KINDS for name, part in _parts(kind).items()},
    }


def _parts(name: str) -> dict[str, Schema]:
    kind = KINDS[name]
    place = f"#/definitions/{name}.{{model}}"
    course = kind.course_type.model_json_schema(ref_template=place, schema_generator=_AsRead)
    parts = course.pop("$defs")
    course["properties"] |= {"kind": {"const": name}, "$schema": {"type": "string"}}
    models = [*kind.models, *filter(None, [kind.chooser])]
    parts["TeacherSettings"]["properties"]["name"]["enum"] = [*kind.teachers, None]
    parts["RefitSettings"]["properties"]["model"]["enum"] = [*models, None]
    return {name: course} | {f"{name}.{title}": part for title, part in parts.items()}


class _AsRead(GenerateJsonSchema):
    """Describes a file as `read_course` takes it, which is more freely than the models do."""

    def str_schema(self, schema: Any) -> Schema:
        """An editor takes `1.10` for a number and `true` for a boolean, where we keep the text."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def tuple_schema(self, schema: Any) -> Schema:
        found = super().tuple_schema(schema)
        if "prefixItems" in found:  # newer than draft 7, and both ends of our pairs are alike
            found["items"] = found.pop("prefixItems")[0]
        return found

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        """A key with no value counts as left out."""
        found = super().default_schema(schema)
        if "type" not in found:
            return {"anyOf": [*found.get("anyOf", [{"$ref": found.get("$ref")}]), {"type": "null"}]}
        types = found["type"]
        found["type"] = [*([types] if isinstance(types, str) else types), "null"]
        if "enum" in found:
            found["enum"] = [*found["enum"], None]
        return found

    def model_schema(self, schema: Any) -> Schema:
        found = super().model_schema(schema)
        found.pop("description", None)  # a docstring, which is not written for authors
        return found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
