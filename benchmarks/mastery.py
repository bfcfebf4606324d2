"""Whether "mastered" is true, of real held-out learners and of simulated ones from other theories.

Each figure is for the default, and beside it for `stop: threshold`. The tests use this too.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

import tutelage
from benchmarks import datasets
from benchmarks.courses import Values, engine_for, simulated_logs
from benchmarks.reporting import show
from tutelage.core.callbacks import ignore_progress
from tutelage.core.events import Event, time_of
from tutelage.core.metrics import MasteryScores, auc, log_losses
from tutelage.core.randomness import RandomStream
from tutelage.core.releases import Model
from tutelage.core.simulation import Result, compare
from tutelage.formats.courses.oatutor import OatutorContent
from tutelage.formats.logs.answer_log import AnswerLog
from tutelage.registry import Engine
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.parameters import Parameters
from tutelage.skills.simulation.pupils import PupilTraits
from tutelage.skills.simulation.scenario import SkillsScenario

RULES = {"default": {}, "threshold": {"stop": "threshold"}}
PUPILS = {
    "guessers": {"pupils": "guesser"},
    "right half the time": {"pupils": "guesser", "guess": 0.5},
    "right 65% of the time": {"pupils": "guesser", "guess": 0.65},
    "experts": {"pupils": "expert"},
    "additive factors": {"pupils": "additive"},
    "BKT": {},
}

_HARD = 0.56  # the share of right answers below which a skill counts as hard
_ENDLESS = 1_000_000  # questions


def plain_course(skills: int = 30, items: int = 12) -> Values:
    """With no parameters, and so many items to a skill."""
    return {
        "id": "plain",
        "kind": "skills",
        "skills": [{"id": f"s{n}"} for n in range(skills)],
        "items": [{"id": f"q{n}", "skills": [f"s{n // items}"]} for n in range(skills * items)],
    }


def release(course: Values, model: Model | None = None, **teacher: object) -> Engine:
    engine = engine_for(course | {"teacher": teacher})
    return Engine("", replace(engine.bundle, model=model)) if model else engine


def taught(engine: Engine, learners: int, **traits: object) -> Result:
    """Teach until the teacher stops. The learners follow the course file, and not a fit."""
    truth, teaching = BktModel(engine.course, Parameters()), (engine.model, engine.teacher)
    scenario = SkillsScenario(truth, lambda _: teaching, PupilTraits(**traits), _ENDLESS)
    return compare(scenario, ["mastery"], learners, seed=1)["mastery"]


def refitted(course: Values, learners: int, name: str = "auto", **traits: object) -> Model:
    """A fit to the log of a simulated class."""
    engine = engine_for(course)
    fitter = engine.kind.fitter(engine.course, name)
    logs = simulated_logs(engine, learners, _ENDLESS, **traits)
    return fitter.fit(fitter.collect(logs), 0, ignore_progress).model


def histories(log: AnswerLog, skills: Sequence[str] = ()) -> Iterator[list[Event]]:
    """Each learner's answers, or only those on some skills."""
    items = {item for item, own in log.item_skills.items() if not skills or own[0] in skills}
    for _, rows in groupby(log.rows(), lambda row: row.learner):
        yield [Event("", row.answer, row.time) for row in rows if row.answer.item_id in items]


class Validity(NamedTuple):
    """`level_auc` is that of `mastery` for the next answer, and `log_loss` that of P(correct)."""

    scores: MasteryScores
    level_auc: float
    log_loss: float


def validity(engine: Engine, learners: Sequence[Sequence[Event]]) -> Validity:
    model, randomness, rows = engine.model, RandomStream("", 0), []
    audit = engine.kind.audit(model)
    for events in learners:
        audit.add(events)
        belief = model.initial(randomness)
        for event in events:
            item, _, credit = model.interpret(event.interaction)
            before = model.as_of(belief, time_of(event))
            level = model.mastery(before, model.item_skills[item][0])
            rows.append((level, model.p_correct(before, item), credit))
            belief = model.update(belief, [event], randomness)
    levels, chances, credits = np.array(rows).T
    return Validity(audit.scores(), auc(levels, credits), log_losses(chances, credits).mean())


def after_one_slip(engine: Engine) -> float:
    """The share of skills that are mastered after 20 right answers and then a wrong one."""
    *_, slipped = engine.kind.audit(engine.model).checks()
    return 1 - slipped.failures / slipped.trials


def _hard_skills(log: AnswerLog) -> list[str]:
    outcomes: dict[str, list[float]] = {}
    for row in log.rows():
        outcomes.setdefault(log.item_skills[row.answer.item_id][0], []).append(row.answer.score)
    return [skill for skill, own in outcomes.items() if np.mean(own) < _HARD]


def real() -> None:
    rows = []
    for name in ("assist09", "statics"):
        train, test = datasets.train_and_test(name)
        fit, course = tutelage.fit(train, "auto", threads=1), test._answers.course(name)
        parts = {name: ()}
        if name == "assist09":
            parts["its hard skills"] = _hard_skills(train._answers)
        for part, skills in parts.items():
            learners = list(histories(test._answers, skills))
            for label, model in (("none", None), (fit.name, fit.model)):
                for rule, teacher in RULES.items():
                    engine = release(course, model, **teacher)
                    found, level_auc, loss = validity(engine, learners)
                    rows.append(
                        (
                            *(part, label, rule, f"{found.declared:,}"),
                            f"{found.answers_to_master:.1f}",
                            *(f"{share:.1%}" for share in (found.wrong_share, found.lost_share)),
                            *(f"{level_auc:.3f}", f"{loss:.3f}", f"{after_one_slip(engine):.0%}"),
                        )
                    )
    header = ("data", "fit", "rule", "declared", "after", "next wrong", "lost", "level's AUC")
    show("Real held-out learners", (*header, "log loss", "kept after a slip"), rows)


def simulated(learners: int = 40) -> None:
    plain, content = plain_course(), OatutorContent(datasets.folder() / "oatutor")
    algebra = content.convert("openstax-college-algebra", "algebra")[0]
    cases = {
        "30 skills": (plain, None, learners),
        "fitted to additive factors": (plain, refitted(plain, 200, pupils="additive"), learners),
        "fitted to BKT": (plain, refitted(plain, 200), learners),
        "College Algebra": (algebra.model_dump(exclude_none=True), None, max(learners // 10, 2)),
    }
    rows = []
    for label, (course, model, size) in cases.items():
        for pupils, traits in PUPILS.items():
            cells = []
            for teacher in RULES.values():
                found = taught(release(course, model, **teacher), size, **traits).measures
                right = found["right_at_mastery_share"]
                each = found["questions"] / len(course["skills"])
                cells += [f"{found['mastered_share']:.1%}", f"{each:.1f}", f"{right or 0:.2f}"]
            rows.append((f"{label} ({model.name})" if model else label, pupils, *cells))
    measures = ("mastered", "questions a skill", "true P(correct)")
    header = ("course", "pupils", *measures, *(f"threshold: {each}" for each in measures))
    show("Simulated learners, taught to the end", header, rows)


def main() -> None:
    real()
    simulated()
