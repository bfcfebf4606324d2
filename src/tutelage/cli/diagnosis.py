"""`tutelage diagnose`: what is doubtful in a model's skills, and in a course's questions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutelage.cli.options.common import CourseOrModel, Json, ServerOptions, grouped, setting
from tutelage.cli.options.log import OptionalLog
from tutelage.cli.output import emit, progress_bar, table
from tutelage.core.errors import InvalidArgument, NotFound
from tutelage.core.items import ItemStatistics, Suspicion
from tutelage.core.wording import count, quote

if TYPE_CHECKING:
    from tutelage.formats.model_file import ModelFile
    from tutelage.skills.diagnostics import SkillDiagnosis

_VERDICTS = {
    Suspicion.MISKEYED: "probably miskeyed",
    Suspicion.WRONG_SKILL: "probably under the wrong skill",
    Suspicion.UNINFORMATIVE: "tells nothing",
}


@grouped
def diagnose(
    source: CourseOrModel,
    log: OptionalLog,
    threshold: Annotated[
        float,
        setting(
            "--threshold",
            "The probability at which a skill counts as mastered.",
            min=0.0001,
            max=0.9999,
        ),
    ] = 0.95,
    class_id: Annotated[
        str | None, typer.Option("--class", help="Use only this class's answers.")
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Find doubtful questions, or doubtful parameters in a skills model.

    For a live course it lists each item's statistics, with the suspect ones first. For a model file
    it lists each skill's data and parameters, and any skills that the fit discovered; a log after
    the file adds that log's items.
    """
    from tutelage.formats.files.text import naming
    from tutelage.formats.model_file import ModelFile

    if not (log.path or source.endswith(".json") or Path(source).is_file()):
        with server.connect() as client, progress_bar("replaying"):
            if class_id is not None and not any(client.list_learners(source, class_id)):
                raise NotFound(f"no learner is in the class {quote(class_id)}", "class_id")
            items = client.diagnose_items(source, class_id)
        emit(as_json, {"items": items}, *_item_lines(items))
        return
    if class_id is not None and not log.path:
        raise InvalidArgument("--class needs a live course, or a log after the model file")
    file = ModelFile.read(Path(source))
    with naming(source):
        result, lines = _of_model(file, threshold)
    if log.path:
        from tutelage.report.sources import survey_skills_log

        answers = log.read()
        with naming(source), progress_bar("replaying") as bar:
            result["items"] = survey_skills_log(file, answers, "", class_id, bar).items()
        lines += ["", *_item_lines(result["items"])]
    emit(as_json, result, *lines)


def _of_model(file: "ModelFile", threshold: float) -> tuple[dict[str, Any], list[str]]:
    from tutelage.offline.skills.notebook import FittedModel

    model = FittedModel(file)
    skills, found = model.diagnose(threshold), model.discovered_skills()
    header = ("skill", "learners", "answers", "init", "learn", "guess", "slip", "forget")
    lines = [
        *table((*header, "to threshold", "notes"), map(_skill_row, skills)),
        *(["", *table(("item", "discovered skill"), found.items())] if found else []),
    ]
    by_id = {own.skill: own for own in skills}
    return {"model": model.name, "skills": by_id, "discovered_skills": found}, lines


def _skill_row(found: "SkillDiagnosis") -> tuple[object, ...]:
    values = (found.init, found.learn, found.guess, found.slip, found.forget)
    notes = ["thin data"] * found.thin + [f"{name} at a bound" for name in found.at_bound]
    if found.half_life_days:
        notes.append(f"half-life {found.half_life_days:.3g} days, growing {found.growth:.2f}x")
    return (
        *(found.skill, f"{found.learners:,}" if found.learners else "", f"{found.answers:,}"),
        *(f"{value:.3f}" for value in values),
        *(found.answers_to_master or "never", "; ".join(notes)),
    )


def _item_lines(items: Sequence[ItemStatistics]) -> list[str]:
    """The reasons come last, where a long table leaves them on the screen."""
    if not items:
        return ["No item has been answered yet."]
    header = ("item", "answers", "learners", "right", "predicted", "discrimination", "seconds", "")
    suspects = [item for item in items if item.suspicion in _VERDICTS]
    return [
        *table(header, map(_item_row, items)),
        "",
        f"{count(len(suspects), 'suspect')} among {count(len(items), 'item')}.",
        *(f"{quote(item.id)}: {_VERDICTS[item.suspicion]}. {item.reason}" for item in suspects),
    ]


def _item_row(item: ItemStatistics) -> tuple[str, ...]:
    return (
        *(item.id, f"{item.answers:,}", f"{item.learners:,}"),
        *(f"{item.right_share:.0%}", f"{item.predicted_share:.0%}"),
        "" if item.discrimination is None else f"{item.discrimination:.2f}",
        "" if item.median_seconds is None else f"{item.median_seconds:.0f}",
        _VERDICTS.get(item.suspicion, ""),
    )
