"""Model files: versioned JSON that `fit` writes, and that `evaluate` and `release publish` read."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from tutelage.core.errors import InvalidArgument
from tutelage.core.releases import Model, Provenance
from tutelage.formats.files.text import naming, read_text
from tutelage.formats.files.writing import write_file

_VERSION = 2


class _Header(Struct):
    format: Literal["tutelage-model"]
    version: int


class ModelFile(Struct, frozen=True, kw_only=True):
    """A model, and the pass score by which its log was graded, if there was one."""

    format: str = "tutelage-model"
    version: int = _VERSION
    pass_score: Annotated[float, Meta(gt=0, le=1)] | None = None
    provenance: Provenance = Provenance()
    model: Model

    @staticmethod
    def read(path: Path) -> "ModelFile":
        with naming(path):
            return parse_model_file(read_text(path))

    def text(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"

    def write(self, path: Path) -> None:
        write_file(path, self.text())


def parse_model_file(text: str) -> ModelFile:
    try:
        version = msgspec.json.decode(text, type=_Header).version
        if version != _VERSION:
            origin = "a newer" if version > _VERSION else "an unreleased"
            raise InvalidArgument(f"the model file has version {version}, from {origin} Tutelage")
        file = msgspec.json.decode(text, type=ModelFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidArgument(f"it is not a model file from `tutelage fit`: {error}") from None
    if file.model.kind == "skills" and file.pass_score is not None:
        # A fit says this itself. Any other model must too, since it goes on without its file.
        file.model.parameters.setdefault("grading", {"pass_score": file.pass_score})
    return file
