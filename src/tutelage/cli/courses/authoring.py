"""The `tutelage course` commands that need no server: `create`, `convert` and `schema`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.courses.definitions import app
from tutelage.cli.options.common import Columns, Encoding, Json, Seed, pairs, setting
from tutelage.cli.output import complain, emit, progress_bar
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, first_few

if TYPE_CHECKING:
    from tutelage.formats.courses.convert import ConvertedFile

NewCourseId = Annotated[
    str | None,
    typer.Option(
        "--id", help="The course's id. By default, the name of --out without its extension."
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")]


def create(
    table: Annotated[
        Path,
        typer.Argument(help="A table of features and labels, or a folder of classes of pictures."),
    ],
    out: Annotated[
        Path, typer.Option(help="The course file to write: YAML, or JSON if it ends in .json.")
    ],
    course_id: NewCourseId = None,
    crowd: Annotated[
        bool,
        typer.Option(
            "--crowd", help="Read crowd labels: each row has an annotator, an example and a label."
        ),
    ] = False,
    column: Columns = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out of the features. Repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(help="A column whose values are categories. Repeatable.")
    ] = None,
    vision_model: Annotated[
        str,
        setting(
            "--vision-model",
            "The model that turns pictures into features: a Hugging Face name, or a folder.",
        ),
    ] = "facebook/dinov2-small",
    hold_back: Annotated[
        float, setting("--hold-back", "The share of examples kept for tests.", min=0, max=0.9)
    ] = 0.0,
    hypotheses: Annotated[
        int | None, setting("--hypotheses", "The most hypotheses to generate.", min=1, max=5000)
    ] = None,
    dimensions: Annotated[
        int | None,
        setting(
            "--dimensions",
            "The most features to keep. More are reduced to principal components.",
            min=1,
            max=1024,
        ),
    ] = None,
    force: Force = False,
    seed: Seed = 0,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make a concept course from labelled examples or pictures.

    Reads a table of features and labels, or a folder with one subfolder of pictures for each class.
    It generates hypotheses (the rules that a learner might follow) and writes a course file for
    `course apply`. It needs no server.
    """
    from tutelage.core.ids import check_id
    from tutelage.formats.courses.course_file import course_text
    from tutelage.formats.examples.labelled import read_crowd, read_examples
    from tutelage.formats.examples.pictures import read_pictures
    from tutelage.formats.files.text import naming
    from tutelage.formats.files.writing import write_file
    from tutelage.offline import concept_authoring
    from tutelage.registry import first_release

    if out.resolve() == table.resolve():
        raise InvalidArgument("--out names the table itself")
    if out.is_file() and not force:
        raise InvalidArgument(f"{out} exists, and may have been edited; pass --force to replace it")
    if table.is_dir() and (crowd or ignore or categorical):
        raise InvalidArgument(f"--crowd, --ignore and --categorical are for tables, not {table}")
    if not hold_back >= 0:
        raise InvalidArgument("--hold-back is not a number")
    recipe = concept_authoring.AuthoringOptions(
        id=check_id(out.stem if course_id is None else course_id, "--id"),
        hypotheses=hypotheses,
        dimensions=dimensions,
        hold_back=hold_back,
        seed=seed,
    )
    columns = pairs("--column", "ROLE=NAME", column)
    with naming(table):
        if crowd:
            votes = read_crowd(table, columns, encoding)
            course, notes = concept_authoring.from_crowd(votes, recipe), votes.notes
        else:
            if table.is_dir():
                with progress_bar("looking at the pictures") as bar:
                    rows = read_pictures(table, vision_model, bar)
            else:
                rows = read_examples(table, columns, ignore or (), encoding, categorical or ())
            course, notes = concept_authoring.from_examples(rows, recipe), rows.notes
            if (found := rows.features.shape[1]) > course.dimensions:
                notes.append(f"{found:,} features became {course.dimensions} principal components")
    warnings = first_release(course).warnings
    write_file(out, course_text(course, out))
    complain("note", *(f"{table}: {note}" for note in notes))
    complain("warning", *warnings)
    result = {
        "course": course.id,
        "classes": course.classes,
        "examples": len(course.examples),
        "held_back": len(course.examples) - len(course.taught),
        "features": course.dimensions,
        "hypotheses": len(course.hypotheses),
        "warnings": warnings,
    }
    emit(
        as_json,
        result,
        f"Wrote {out}: the classes {first_few(course.classes)}; "
        f"{count(len(course.examples), 'example')} "
        f"({result['held_back']:,} held back), {count(course.dimensions, 'feature')}, "
        f"{len(course.hypotheses):,} hypotheses.",
    )


@app.command()
def convert(
    source: Annotated[
        Path,
        typer.Argument(help="A table of items or words, OATutor's folder, or pyBKT's params()."),
    ],
    out: Annotated[
        Path, typer.Option(help="The course or model file to write, or a folder for OATutor's.")
    ],
    course_id: NewCourseId = None,
    only: Annotated[
        str | None, typer.Option(help="Convert only the OATutor course of this name.")
    ] = None,
    into: Annotated[
        Path | None, typer.Option(help="The course file that pyBKT's parameters are added to.")
    ] = None,
    column: Annotated[
        list[str] | None,  # with no variable, since TUTELAGE_COLUMN describes a log
        typer.Option(
            help="Name the column that plays a role, if it is not recognised. Repeatable.",
            metavar="ROLE=NAME",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out. Repeatable.")
    ] = None,
    separator: Annotated[
        str | None,
        typer.Option(
            help="The text that separates several skills in one cell; '' never splits a cell."
        ),
    ] = None,
    force: Force = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make a course or model file from another format.

    A table of items becomes a skills course, and a table of words a vocabulary course. It also
    converts OATutor's content and pyBKT's fitted parameters. It needs no server.
    """
    from tutelage.formats.courses.convert import convert_course

    done = convert_course(
        source,
        out,
        course_id=course_id,
        only=only,
        into=into,
        columns=pairs("--column", "ROLE=NAME", column),
        ignore=ignore or (),
        separator=separator,
        encoding=encoding,
        force=force,
    )
    complain("note", *done.notes)
    complain("warning", *done.warnings)
    first = done.files[0]
    command = "release publish COURSE" if first.kind == "model" else "course apply"
    next_step = f"Next: tutelage {command} {shlex.quote(first.path)}"
    emit(as_json, done, *map(_written, done.files), next_step)


def _written(file: "ConvertedFile") -> str:
    sizes = {"skill": file.skills, "item": file.items, "lesson": file.lessons}
    sizes |= {"word": file.words, "image": file.images}
    return f"Wrote {file.path}: {', '.join(count(n, noun) for noun, n in sizes.items() if n)}."


@app.command()
def schema() -> None:
    """Print the JSON Schema of course files, for an editor or a linter."""
    from tutelage.formats.courses.schema import course_schema

    emit(True, course_schema())
