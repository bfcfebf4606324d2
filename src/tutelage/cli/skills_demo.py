"""The demo's skills lesson. It uses the services only as a platform would, through the client."""

import secrets
from importlib.resources import files

import numpy as np

from tutelage.cli.output import progress_bar, say, table
from tutelage.cli.refits import describe, follow
from tutelage.client import Client
from tutelage.core.actions import Decision, Practice, Turn
from tutelage.core.errors import TutelageError
from tutelage.core.events import Answer, Event
from tutelage.core.releases import RefitState
from tutelage.core.words import count
from tutelage.formats.course_file import read_course
from tutelage.skills.parameters import Parameters, SkillParameters
from tutelage.skills.simulation import SimulatedLearner

_CLASS_SIZE = 1000
_BATCH = 250
_TRUTH = {
    "equivalent": SkillParameters(init=0.65, learn=0.35, guess=0.10, slip=0.05, forget=0.0),
    "add": SkillParameters(init=0.10, learn=0.12, guess=0.35, slip=0.10, forget=0.0),
    "multiply": SkillParameters(init=0.50, learn=0.30, guess=0.15, slip=0.08, forget=0.0),
    "divide": SkillParameters(init=0.10, learn=0.15, guess=0.30, slip=0.15, forget=0.0),
}


def teach_and_refit(client: Client, seed: int, unique_id: bool) -> None:
    """With `unique_id`, the course gets an id that cannot be one the store already has."""
    sample = files("tutelage").joinpath("samples/fractions.yaml").read_text(encoding="utf-8")
    definition = read_course(sample).model_dump(exclude_none=True)
    if unique_id:
        definition["id"] = f"demo-{secrets.token_hex(4)}"
    definition["refit"]["scheduled"] = False
    client.apply_course(definition, actor="demo")
    course = definition["id"]
    item_skills = {item["id"]: item["skills"] for item in definition["items"]}
    say(f"Applied the course {course}: {len(_TRUTH)} skills, {len(item_skills)} items.", "")

    classroom = _Classroom(client, course, item_skills, np.random.default_rng(seed))
    classroom.tell_story("learner-1")
    before = classroom.teach("first")
    say("", f"Taught {_CLASS_SIZE:,} more simulated learners on default parameters.")

    _, old = client.get_release(course)
    job = follow(client, course, client.start_refit(course, seed=seed), max_wait=600)
    say("Refitted through Celery.", *describe(job), "")
    if job.state is RefitState.FAILED:
        raise TutelageError("the demo's refit failed")
    _, new = client.get_release(course)
    _show_parameters(Parameters.from_model(old.model), Parameters.from_model(new.model))

    after = classroom.teach("second")
    header = (f"{_CLASS_SIZE:,} simulated learners", "questions each", "masteries that were false")
    say("", *table(header, [("before the refit", *before), ("after it (a new class)", *after)]))


def _show_parameters(old: Parameters, new: Parameters) -> None:
    names = ("init", "learn", "guess", "slip")
    rows = []
    for skill, truth in _TRUTH.items():
        values = zip(old.skills[skill].values, new.skills[skill].values, truth.values, strict=True)
        cells = [f"{was:.2f} → {now:.2f} ({true:.2f})" for was, now, true in values]
        rows.append((skill, *cells[: len(names)]))
    say("Parameters before → after, and the (truth) that the simulation hid:")
    say(*table(("skill", *names), rows))


class _Classroom:
    """Puts simulated learners through the course."""

    def __init__(
        self,
        client: Client,
        course: str,
        item_skills: dict[str, list[str]],
        rng: np.random.Generator,
    ) -> None:
        self._client = client
        self._course = course
        self._item_skills = item_skills
        self._rng = rng

    def tell_story(self, name: str) -> None:
        learner, rows = SimulatedLearner(_TRUTH, self._rng), []
        decision = self._client.next_action(self._course, name)
        while isinstance(action := decision.action, Practice):
            right = learner.practise(self._item_skills[action.item])
            decision = self._client.step(
                self._course, name, item=action.item, score=float(right), decision_id=decision.id
            )
            mastery = self._client.get_learner(self._course, name).skills[action.skill].mastery
            rows.append(
                (
                    action.skill,
                    action.payload,
                    f"{action.p_correct:.2f}",
                    "right" if right else "wrong",
                    f"{mastery:.2f} {'#' * round(mastery * 20)}",
                )
            )
        say(
            "One simulated learner's story:",
            *table(("skill", "question", "P(correct)", "answer", "mastery after"), rows),
            f"Stopped after {count(len(rows), 'question')}, {decision.reason}.",
        )

    def teach(self, class_name: str) -> tuple[str, str]:
        """Teach a class to the end, and return its questions each and its false masteries."""
        learners = {
            f"{class_name}-{number}": SimulatedLearner(_TRUTH, self._rng)
            for number in range(_CLASS_SIZE)
        }
        waiting, truths, questions = [Turn(name) for name in learners], [], 0
        with progress_bar("teaching") as bar:
            while waiting:
                turns, waiting = waiting[:_BATCH], waiting[_BATCH:]
                results = self._client.step_batch(self._course, turns)
                for turn, result in zip(turns, results, strict=True):
                    name = turn.learner_id
                    if isinstance(result, TutelageError):
                        raise result
                    if result.item is None:
                        skills = self._client.get_learner(self._course, name).skills
                        truths += [learners[name].known[s] for s in skills if skills[s].mastered]
                    else:
                        waiting.append(
                            Turn(name, self._answer(learners[name], result, result.item))
                        )
                        questions += 1
                bar(1 - len(waiting) / _CLASS_SIZE)
        return f"{questions / _CLASS_SIZE:.1f}", f"{truths.count(False) / len(truths):.1%}"

    def _answer(self, learner: SimulatedLearner, decision: Decision, item: str) -> Event:
        right = learner.practise(self._item_skills[item])
        return Event(decision.id, Answer(item, float(right)), decision_id=decision.id)
