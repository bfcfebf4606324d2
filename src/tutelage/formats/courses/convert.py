"""Recognising a source, and writing what it becomes."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import check_id
from tutelage.formats.courses import oatutor, pybkt
from tutelage.formats.courses.columns import SourceKind, kind_of, match_course
from tutelage.formats.courses.course_file import course_text, read_course
from tutelage.formats.courses.spreadsheet import read_items
from tutelage.formats.courses.words import read_words
from tutelage.formats.files.text import naming, read_text
from tutelage.formats.files.writing import write_file
from tutelage.formats.model_file import ModelFile
from tutelage.formats.tables.loaded import load_table
from tutelage.registry import first_release
from tutelage.skills.parameters import Parameters

_YAML = (".yaml", ".yml")
_SOURCES = {  # what each is called, and the flags that apply to it
    "oatutor": ("OATutor's content", ("--id", "--only")),
    "words": ("a table of words", ("--id", "--column", "--ignore")),
    "table": ("a table of items", ("--id", "--column", "--ignore", "--separator")),
    "pybkt": ("pyBKT's parameters", ("--into", "--column")),
}


class ConvertedFile(Struct, frozen=True, omit_defaults=True):
    """A file that was written, and how much it holds."""

    path: str
    kind: Literal["course", "lessons", "model"]
    course: str = ""
    skills: int = 0
    items: int = 0
    lessons: int = 0
    words: int = 0
    images: int = 0


class Conversion(Struct, frozen=True):
    """What `convert_course` did.

    Attributes:
        notes: What was left out or changed, or could have been read in another way.
        warnings: Those that applying the courses will give.
    """

    source: SourceKind
    files: list[ConvertedFile]
    notes: list[str]
    warnings: list[str]


def convert_course(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    course_id: str | None = None,
    only: str | None = None,
    into: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    separator: str | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> Conversion:
    """Convert a table of items or words, OATutor's content or pyBKT's parameters.

    Nothing is written until all of it has been read and checked.
    """
    source, out, done = Path(source), Path(out), _Converted()
    if course_id is not None:
        check_id(course_id, "--id")
    given = {"--id": course_id, "--only": only, "--into": into, "--separator": separator}
    given |= {"--column": "" if columns else None, "--ignore": "" if ignore else None}
    if not (folder := oatutor.folder_of(source)):
        with naming(source):
            table = load_table(source, partial(match_course, columns or {}), encoding)
    kind: SourceKind = "oatutor" if folder else kind_of(table.positions)
    what, allowed = _SOURCES[kind]
    for flag in (flag for flag in given if given[flag] is not None and flag not in allowed):
        raise InvalidArgument(f"{flag} does not apply to {what}, which {source} is")
    if folder:
        done.add_oatutor(oatutor.OatutorContent(folder), out, only, course_id)
    elif kind == "pybkt":
        with naming(source):
            parameters, done.notes = pybkt.read_parameters(table)
        done.add_parameters(parameters, out, Path(into) if into else None)
    else:
        read = read_words if kind == "words" else partial(read_items, separator=separator)
        with naming(source):
            done.add_course(out, *read(table, course_id or out.stem, ignore))
    done.write(source, force)
    return Conversion(kind, list(done.files), done.notes, done.warnings)


class _Converted:
    """The files to write, with their texts, held back so that a refusal leaves none behind."""

    def __init__(self) -> None:
        self.files: dict[ConvertedFile, str] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def add_course(self, path: Path, course: Course, notes: Iterable[str]) -> None:
        sizes = {n: len(getattr(course, n, ())) for n in ("skills", "items", "words", "images")}
        file = ConvertedFile(str(path), "course", course.id, **sizes)
        self.files[file] = course_text(course, path)
        self.notes += notes
        self.warnings += (f"{course.id}: {warning}" for warning in first_release(course).warnings)

    def add_parameters(self, parameters: Parameters, out: Path, into: Path | None) -> None:
        if into:
            with naming(into):
                self.add_course(out, *pybkt.merged(read_course(read_text(into)), parameters))
        elif out.suffix.lower() in _YAML:
            remedy = "add them to a course with --into COURSE_FILE, or pass --out model.json"
            raise InvalidArgument(f"pyBKT has parameters but no items: {remedy}")
        else:
            name = "bkt-f" if any(own.forget for own in parameters.skills.values()) else "bkt"
            file = ConvertedFile(str(out), "model", skills=len(parameters.skills))
            self.files[file] = ModelFile(model=parameters.to_model(name)).text()

    def add_oatutor(
        self, content: oatutor.OatutorContent, out: Path, only: str | None, course_id: str | None
    ) -> None:
        keys, self.notes = content.choose(only)
        is_file = out.suffix.lower() in (*_YAML, ".json")
        if len(keys) > 1 and (is_file or course_id):
            remedy = "give --out a folder and no --id, or choose one with --only from"
            raise InvalidArgument(f"there are {len(keys)} courses: {remedy} {', '.join(keys)}")
        for key in keys:
            path = out if is_file else out / f"{course_id or key}.yaml"
            with naming(key):
                if not (converted := content.convert(key, course_id or path.stem)):
                    self.notes.append(f"{key}: left out, since no step has a skill of its lessons")
                    continue
            course, lessons, notes = converted
            self.add_course(path, course, (f"{key}: {note}" for note in notes))
            beside, size = str(path.with_suffix(".lessons.json")), len(lessons["lessons"])
            text = json.dumps(lessons, indent=2, ensure_ascii=False) + "\n"
            self.files[ConvertedFile(beside, "lessons", course.id, lessons=size)] = text
        if not self.files:
            raise InvalidArgument("no step has a skill that a lesson teaches")

    def write(self, source: Path, force: bool) -> None:
        texts = {Path(file.path): text for file, text in self.files.items()}
        for path in texts:
            if path.resolve() == source.resolve():
                raise InvalidArgument("--out names the source itself")
            if path.is_file() and not force:
                raise InvalidArgument(f"{path} exists, perhaps edited; pass --force to replace it")
        for path, text in texts.items():
            with naming(path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, text)
