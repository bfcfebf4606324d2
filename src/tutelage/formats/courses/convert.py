"""Recognising a source, and writing what it becomes."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import check_id
from tutelage.formats.courses import oatutor, pybkt
from tutelage.formats.courses.columns import CourseRoles, is_pybkt, is_words
from tutelage.formats.courses.course_file import read_course, write_course
from tutelage.formats.courses.spreadsheet import read_items
from tutelage.formats.courses.words import read_words
from tutelage.formats.files.text import naming, read_text, replacing
from tutelage.formats.model_file import ModelFile
from tutelage.formats.tables.loaded import load_table
from tutelage.registry import first_release

_YAML = (".yaml", ".yml")

SourceKind = Literal["table", "words", "oatutor", "pybkt"]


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
    source, out, output = Path(source), Path(out), _Output()
    if course_id is not None:
        check_id(course_id, "--id")
    given = {"--id": course_id, "--only": only, "--into": into, "--separator": separator}
    given |= {"--column": "" if columns else None, "--ignore": "" if ignore else None}

    def allow(what: str, *flags: str) -> None:
        if strays := [flag for flag in given if given[flag] is not None and flag not in flags]:
            raise InvalidArgument(f"{strays[0]} does not apply to {what}, which {source} is")

    if folder := oatutor.folder_of(source):
        allow("OATutor's content", "--id", "--only")
        _add_oatutor(output, oatutor.OatutorContent(folder), out, only, course_id)
        return output.write("oatutor", source, force)
    with naming(source):
        table = load_table(source, CourseRoles(columns or {}), encoding)
    if is_words(table.positions):
        allow("a table of words", "--id", "--column", "--ignore")
        with naming(source):
            course, output.notes = read_words(table, course_id or out.stem, ignore)
        output.add_course(course, out)
        return output.write("words", source, force)
    if not is_pybkt(table.positions):
        allow("a table of items", "--id", "--column", "--ignore", "--separator")
        with naming(source):
            course, output.notes = read_items(table, course_id or out.stem, ignore, separator)
        output.add_course(course, out)
        return output.write("table", source, force)
    allow("pyBKT's parameters", "--into", "--column")
    with naming(source):
        parameters, output.notes = pybkt.read_parameters(table)
    if into is not None:
        with naming(Path(into)):
            course, notes = pybkt.merged(read_course(read_text(Path(into))), parameters)
        output.notes += notes
        output.add_course(course, out)
    elif out.suffix.lower() in _YAML:
        raise InvalidArgument(
            f"{source} has parameters but no items: add them to a course with --into COURSE_FILE, "
            "or write a model file with --out model.json"
        )
    else:
        file = ConvertedFile(str(out), "model", skills=len(parameters.skills))
        output.files[file] = ModelFile(model=pybkt.as_model(parameters)).write
    return output.write("pybkt", source, force)


class _Output:
    """The files to write, held back so that a refusal leaves none behind."""

    def __init__(self) -> None:
        self.files: dict[ConvertedFile, Callable[[Path], None]] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def add_course(self, course: Course, path: Path) -> None:
        sizes = {
            key: len(getattr(course, key, ())) for key in ("skills", "items", "words", "images")
        }
        file = ConvertedFile(str(path), "course", course.id, **sizes)
        self.files[file] = partial(write_course, course)
        self.warnings += (f"{course.id}: {warning}" for warning in first_release(course).warnings)

    def write(self, kind: SourceKind, source: Path, force: bool) -> Conversion:
        for path in (Path(file.path) for file in self.files):
            if path.resolve() == source.resolve():
                raise InvalidArgument("--out names the source itself")
            if path.is_file() and not force:
                raise InvalidArgument(
                    f"{path} exists, and may have been edited; pass --force to replace it"
                )
        for file, write in self.files.items():
            path = Path(file.path)
            with naming(path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
            write(path)
        return Conversion(kind, list(self.files), self.notes, self.warnings)


def _add_oatutor(
    output: _Output,
    content: oatutor.OatutorContent,
    out: Path,
    only: str | None,
    course_id: str | None,
) -> None:
    keys = list(content.plans) if only is None else [content.find(only)]
    is_file = out.suffix.lower() in (*_YAML, ".json")
    if len(keys) > 1 and (is_file or course_id):
        raise InvalidArgument(
            f"there are {len(keys)} courses: give --out a folder and no --id, or choose one with "
            f"--only from {', '.join(keys)}"
        )
    output.notes += content.notes(whole=only is None)
    for key in keys:
        path = out if is_file else out / f"{course_id or key}.yaml"
        with naming(key):
            converted = content.convert(key, course_id or path.stem)
        if converted is None:
            output.notes.append(f"{key}: left out, since no step has a skill of its lessons")
            continue
        output.add_course(converted.course, path)
        output.notes += (f"{key}: {note}" for note in converted.notes)
        beside, lessons = path.with_suffix(".lessons.json"), len(converted.lessons["lessons"])
        file = ConvertedFile(str(beside), "lessons", converted.course.id, lessons=lessons)
        output.files[file] = partial(_write_json, converted.lessons)
    if not output.files:
        raise InvalidArgument("no step has a skill that a lesson teaches")


def _write_json(value: object, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
