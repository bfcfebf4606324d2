"""`tutelage plan` and `simulate`: trying a course before learners meet it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from tutelage.cli.options.common import (
    CoursePath,
    Json,
    Seed,
    ServerOptions,
    grouped,
    pairs,
    setting,
)
from tutelage.cli.output import complain, emit, progress_bar, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote

if TYPE_CHECKING:
    from tutelage.core.courses import Course
    from tutelage.core.releases import Bundle
    from tutelage.core.simulation import Result

_COLUMNS = 8  # any more measures go in a second table


def plan(
    course_file: CoursePath,
    length: Annotated[
        int | None,
        setting(
            "--length",
            "How many examples to list. By default, until the teacher would stop.",
            min=1,
        ),
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="The teacher to use. By default, the course file's.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Print a concept course's teaching sequence.

    Lists the examples that the teacher would show to a learner who gives no answers, with the
    expected error after each. It needs no server.
    """
    from tutelage.concepts.course import ConceptCourse
    from tutelage.concepts.teachers.plan import make_plan

    course, bundle = _open(course_file)
    _check_teachers(course, [teacher] if teacher else [])
    if not isinstance(course, ConceptCourse):
        raise InvalidArgument(f"{course_file}: only a concept course has a fixed sequence")
    if teacher:
        bundle = replace(bundle, teacher=bundle.teacher | {"name": teacher})
    made = make_plan(course, bundle, length, seed)
    first = made.steps[0] if made.steps else made.stop
    curve = [first and first.expected_error, *(step.expected_error_after for step in made.steps)]
    rows = [("", "", "", curve[0])]
    rows += [(str(n), s.item, s.label, s.expected_error_after) for n, s in enumerate(made.steps, 1)]
    result = {
        "examples": [step.item for step in made.steps],
        "expected_error": curve,
        "steps": made.steps,
        "stop": made.stop and made.stop.cause,
    }
    cells = [(*row[:3], f"{row[3]:.3f} {'#' * round((row[3] or 0) * 40)}") for row in rows]
    emit(
        as_json,
        result,
        *table(("step", "example", "label", "expected error"), cells),
        *(
            f"{step.item} has the features {list(step.features)}"
            for step in made.steps
            if step.features
        ),
        *([f"Then stop, {made.stop.reason}."] if made.stop else []),
    )


@grouped
def simulate(
    source: Annotated[
        str, typer.Argument(help="A course file or, with --live, a course's id.", metavar="COURSE")
    ],
    teacher: Annotated[
        list[str] | None, typer.Option(help="A teacher to try. Repeatable. The default is all.")
    ] = None,
    learners: Annotated[
        int, setting("--learners", "How many learners to simulate.", min=2, max=10_000_000)
    ] = 200,
    budget: Annotated[
        int | None,
        setting(
            "--budget",
            "How much each learner gets: questions for skills, examples for concepts, and "
            "seconds for vocabulary.",
            min=0,
        ),
    ] = None,
    trait: Annotated[
        list[str] | None,
        setting(
            "--trait",
            "A way in which the simulated learners differ from what the course assumes, such "
            "as alpha=3. Repeatable.",
            metavar="KEY=VALUE",
        ),
    ] = None,
    seed: Seed = 0,
    live: Annotated[bool, typer.Option("--live", help="Use the server's live release.")] = False,
    release: Annotated[str, typer.Option(help="Use the server's release with this id.")] = "",
    model: Annotated[
        Path | None, typer.Option(help="Use the parameters in this model file from `fit`.")
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Compare teachers on simulated learners.

    Every teacher gets the same learners. The table gives each teacher's mean score, and its
    difference from the first teacher's. With a course file, it needs no server.
    """
    from tutelage.core.courses import CourseError
    from tutelage.core.simulation import compare
    from tutelage.registry import KINDS

    traits = pairs("--trait", "KEY=VALUE", trait)
    if live or release:
        release, course, bundle = _fetch(source, release, server)
    elif os.path.exists(source):  # noqa: PTH110, as Path's raises on a very long name
        course, bundle = _open(Path(source))
    else:
        raise InvalidArgument(f"there is no file {quote(source)}; for a course's id, add --live")
    if model:
        bundle = _with_model(course, bundle, model)
    _check_teachers(course, teacher or [])
    kind = KINDS[course.kind]
    names = list(dict.fromkeys(teacher or kind.teachers))
    try:
        scenario = kind.scenario(course, bundle, traits, budget)
    except CourseError as error:
        raise InvalidArgument(f"--trait {error}") from None
    with progress_bar("simulating") as bar:
        results = compare(scenario, names, learners, seed, bar)
    metric = scenario.metric
    emit(
        as_json,
        {
            "metric": metric.name,
            "lower_is_better": metric.lower_is_better,
            "learners": learners,
            "budget": scenario.budget,
            "seed": seed,
            "release": release or None,
            "teachers": results,
        },
        f"{learners:,} simulated learners: {metric.words}. "
        f"{'Lower' if metric.lower_is_better else 'Higher'} is better.",
        *([f"They follow release {release} ({bundle.model.name})."] * bool(release and not model)),
        *_comparison(results),
    )


def _comparison(results: Mapping[str, "Result"]) -> list[str]:
    first, baseline = next(iter(results.items()))
    digits = 4 if abs(baseline.mean) < 100 else 1
    rows = [
        (
            name,
            f"{r.mean:.{digits}f} ± {r.stderr:.{digits}f}",
            f"{r.difference:+.{digits}f} ± {r.difference_stderr:.{digits}f}" * (name != first),
            *(_measure(key, value) for key, value in r.measures.items()),
        )
        for name, r in results.items()
    ]
    header: tuple[str, ...] = (
        "teacher",
        "mean ± standard error",
        f"paired difference from {first}",
    )
    header += tuple(key.replace("_", " ") for key in baseline.measures)
    lines = table(header[:_COLUMNS], [row[:_COLUMNS] for row in rows])
    if len(header) > _COLUMNS:
        first_cells, *rest = [(row[0], *row[_COLUMNS:]) for row in (header, *rows)]
        lines += ["", *table(first_cells, rest)]
    return lines


def _measure(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" if key.endswith("_share") else f"{value:.1f}"


def _open(path: Path) -> tuple["Course", "Bundle"]:
    """Read a course file, and return the course and the bundle that applying it would give."""
    from tutelage.formats.courses.course_file import read_course
    from tutelage.formats.files.text import naming, read_text
    from tutelage.registry import first_release

    with naming(path):
        course = read_course(read_text(path))
    release = first_release(course)
    complain("warning", *release.warnings)
    return release.course, release.bundle


def _fetch(course: str, release: str, server: ServerOptions) -> tuple[str, "Course", "Bundle"]:
    """Get a release from the server, by default the live one: its id, course and bundle."""
    from tutelage.registry import Engine

    with server.connect() as client:
        found, bundle = client.get_release(course, release)
    return found.id, Engine(found.id, bundle).course, bundle


def _with_model(course: "Course", bundle: "Bundle", path: Path) -> "Bundle":
    """The bundle as publishing a model file would leave it."""
    from tutelage.formats.files.text import naming
    from tutelage.formats.model_file import ModelFile
    from tutelage.registry import check_model

    model = ModelFile.read(path).model
    with naming(path):
        check_model(course, model)
    return replace(bundle, model=model)


def _check_teachers(course: "Course", teachers: Sequence[str]) -> None:
    from tutelage.registry import KINDS

    known = KINDS[course.kind].teachers
    for name in teachers:
        if name not in known:
            raise InvalidArgument(
                f"there is no teacher {quote(name)}; choose from {', '.join(known)}"
            )
