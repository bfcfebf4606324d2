"""`tutelage plan` and `simulate`: trying a course file, with no server."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from tutelage.cli.options import CoursePath, Json, Seed, pairs, setting
from tutelage.cli.output import complain, emit, progress_bar, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.words import quote

if TYPE_CHECKING:
    from tutelage.core.protocols import Revision


def plan(
    course_file: CoursePath,
    length: Annotated[
        int | None, setting("--length", "How many examples. The default is up to the stop.", min=1)
    ] = None,
    teacher: Annotated[str | None, typer.Option(help="The default is the file's.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Print a concept course's teaching sequence, and its error curve."""
    from tutelage.concepts.course import ConceptCourse
    from tutelage.concepts.plan import make_plan

    release = _open(course_file, [teacher] if teacher else [])
    course, bundle = release.course, release.bundle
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


def simulate(
    course_file: CoursePath,
    teacher: Annotated[
        list[str] | None, typer.Option(help="A teacher to try. Repeatable. The default is all.")
    ] = None,
    learners: Annotated[
        int, setting("--learners", "How many to simulate.", min=2, max=10_000_000)
    ] = 200,
    budget: Annotated[
        int | None, setting("--budget", "Questions, examples or, for words, seconds.", min=0)
    ] = None,
    trait: Annotated[
        list[str] | None,
        setting(
            "--trait", "How learners differ, such as alpha=3. Repeatable.", metavar="KEY=VALUE"
        ),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare teachers on the same simulated learners."""
    from tutelage.core.courses import CourseError
    from tutelage.core.simulation import compare
    from tutelage.registry import KINDS

    traits = pairs("--trait", "KEY=VALUE", trait)
    release = _open(course_file, teacher or [])
    kind = KINDS[release.course.kind]
    names = list(dict.fromkeys(teacher or kind.teachers))
    try:
        scenario = kind.scenario(release.course, release.bundle, traits, budget)
    except CourseError as error:
        raise InvalidArgument(f"--trait {error}") from None
    with progress_bar("simulating") as bar:
        results = compare(scenario, names, learners, seed, bar)
    metric = scenario.metric
    digits = 4 if abs(results[names[0]].mean) < 100 else 1
    rows = [
        (
            name,
            f"{r.mean:.{digits}f} ± {r.stderr:.{digits}f}",
            f"{r.difference:+.{digits}f} ± {r.difference_stderr:.{digits}f}"
            if name != names[0]
            else "",
        )
        for name, r in results.items()
    ]
    emit(
        as_json,
        {
            "metric": metric.name,
            "lower_is_better": metric.lower_is_better,
            "learners": learners,
            "budget": scenario.budget,
            "seed": seed,
            "teachers": results,
        },
        f"{learners:,} simulated learners: {metric.words}. "
        f"{'Lower' if metric.lower_is_better else 'Higher'} is better.",
        *table(("teacher", "mean ± standard error", f"paired difference from {names[0]}"), rows),
    )


def _open(path: Path, teachers: Sequence[str]) -> "Revision":
    """The course's first release, once it is known to have these teachers."""
    from tutelage.formats.course_file import read_course
    from tutelage.formats.text import naming, read_text
    from tutelage.registry import KINDS, first_release

    with naming(path):
        course = read_course(read_text(path))
    known = KINDS[course.kind].teachers
    for name in teachers:
        if name not in known:
            raise InvalidArgument(
                f"there is no teacher {quote(name)}; choose from {', '.join(known)}"
            )
    release = first_release(course)
    complain("warning", *release.warnings)
    return release
