"""Takes the stated difficulty out of answers to generated questions, before a fit.

A fit knows a generated question only as its skill's typical item. But a teacher gives weaker
learners easier questions, so on the raw outcomes all learners would look alike. Each outcome is
therefore restated as the credit to expect on a usual question. That takes the learner's chance,
and an unfitted model's would pull the fit toward its defaults. So the chance comes from the log:
from a Rasch model, learned as it is read, with an ability for each skill and run of latest answers.
"""

from collections.abc import Iterator, Sequence

from tutelage.core.events import Event, SkillAnswer
from tutelage.skills.bkt import StepKind
from tutelage.skills.models.ensemble import expit
from tutelage.skills.models.generated import as_if_usual
from tutelage.skills.models.grader import SkillsGrader

_LATEST = 3
_PRIOR = (0.0, 0.5)  # an ability's mean and precision


class StepReader:
    """Reads histories as steps. One reader must be given every history of a fit."""

    def __init__(self, grader: SkillsGrader) -> None:
        self._grader = grader
        self._abilities: dict[tuple[int, tuple[bool, ...]], tuple[float, float]] = {}

    def steps(self, history: Sequence[Event]) -> Iterator[tuple[Event, int, StepKind, float]]:
        """Each step's event, item, kind and credit.

        A generated question is a step on the typical item of each of its skills.
        """
        latest: dict[int, tuple[bool, ...]] = {}
        for event in history:
            item, step, credit = self._grader.interpret(done := event.interaction)
            if step is None:
                continue
            if not isinstance(done, SkillAnswer):
                yield event, item, step, credit
                continue
            task = self._grader.task_of(done)
            for item in task.items:
                run = latest.get(item, ())
                latest[item] = (*run, credit > 0.5)[-_LATEST:]
                yield event, item, step, self._usual((item, run), task.traits.difficulty, credit)

    def _usual(self, key: tuple[int, tuple[bool, ...]], difficulty: float, credit: float) -> float:
        ability, precision = self._abilities.get(key, _PRIOR)
        chance = expit(ability - difficulty)
        precision += chance * (1 - chance)
        self._abilities[key] = ability + (credit - chance) / precision, precision
        return as_if_usual(credit, chance, difficulty) if difficulty else credit
