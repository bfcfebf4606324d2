"""Checks whether a model's "mastered" can be trusted, before a refit releases it.

Two things are measured. Real held-out learners should mostly be right in their next answers on a
skill that was just called mastered. And three made-up probe pupils should be judged sensibly: one
who guesses, one who is always right, and one who slips once after a long run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle

from msgspec import Struct
from msgspec.structs import asdict

from tutelage.core.events import Answer, Event, SkillAnswer
from tutelage.core.metrics import MasteryScores
from tutelage.core.protocols import Check
from tutelage.core.randomness import RandomStream
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief, SkillStatus

_NEXT = 3  # a mastery is judged by this many following answers
# The promise is one wrong in five. This is looser, because the follow-up answers in a log come
# mostly from skills that the platform had doubts about.
_MOST_WRONG = 0.25

_PROBED_SKILLS, _GUESSED_SKILLS = 30, 120
_GUESS, _MOST_GUESSES = 0.25, 15
_LONGEST_RUN, _RUN_BEFORE_SLIP = 30, 20
_LUCKY_SKILLS = 0.3  # allowed for each guesser, since a short course has few answers to expose one
_RANDOMNESS = RandomStream("audit", 0)


class SkillAudit(Struct):
    """Where one learner's skill stands in an audit.

    Attributes:
        mastered: After its latest answer.
        declared: Whether it has ever been.
        to_judge: How many more answers will be held against that.
    """

    mastered: bool = False
    declared: bool = False
    to_judge: int = 0


class AuditCounts(Struct):
    """The totals behind `MasteryScores`."""

    answers: int = 0
    declared: int = 0
    answers_before: int = 0
    next_answers: int = 0
    wrong: float = 0.0
    while_mastered: int = 0
    lost: int = 0

    def note(self, skill: SkillAudit, status: SkillStatus, credit: float) -> None:
        """Count an answer on a skill, given the skill's status after it."""
        if skill.to_judge:
            skill.to_judge -= 1
            self.next_answers += 1
            self.wrong += 1 - credit
        if skill.mastered:
            self.while_mastered += 1
            self.lost += not status.mastered
        elif status.mastered and not skill.declared:
            skill.declared, skill.to_judge = True, _NEXT
            self.declared += 1
            self.answers_before += status.answers
        skill.mastered = status.mastered


class MasteryAudit:
    """The `Audit` of a skills model. Only a learner's first mastery of each skill is judged."""

    def __init__(self, model: SkillsModel) -> None:
        self._model = model
        self._counts = AuditCounts()
        self.binding = not model.settings.by_threshold

    @property
    def counts(self) -> dict[str, float]:
        return asdict(self._counts)

    def merge(self, counts: Mapping[str, float]) -> None:
        for name, own in self.counts.items():
            setattr(self._counts, name, type(own)(own + counts[name]))

    def add(self, history: Iterable[Event]) -> None:
        model, skills = self._model, defaultdict[int, SkillAudit](SkillAudit)
        belief = model.initial(_RANDOMNESS)
        for event in history:
            belief = model.update(belief, (event,), _RANDOMNESS)
            for credit in model.outcomes(event.interaction):
                self._counts.answers += 1
                for skill, *_ in model.task_of(event.interaction).effects:
                    self._counts.note(skills[skill], belief.status(skill), credit)

    def scores(self) -> MasteryScores:
        counts = self._counts

        def ratio(part: float, whole: int) -> float | None:
            return part / whole if whole else None

        return MasteryScores(
            answers=counts.answers,
            declared=counts.declared,
            answers_to_master=ratio(counts.answers_before, counts.declared),
            next_answers=counts.next_answers,
            wrong_share=ratio(counts.wrong, counts.next_answers),
            lost_share=ratio(counts.lost, counts.while_mastered),
        )

    def checks(self) -> Sequence[Check]:
        probes = _Probes(self._model)
        most_guessed = max(0.03, _LUCKY_SKILLS / max(len(self._model.topics), 2))
        masters = "held-out masters get {} of their next three answers wrong"
        return (
            Check(masters, self._counts.wrong, self._counts.next_answers, _MOST_WRONG),
            _check("a pupil who guesses masters {} of skills", probes.guessed(), most_guessed),
            _check(
                "a pupil who is always right fails to master {} of skills", probes.denied(), 0.03
            ),
            _check("one slip after a long run loses {} of skills", probes.slipped(), 0.1),
        )


def _check(words: str, failures: Iterable[bool], limit: float) -> Check:
    found = list(failures)
    return Check(words, sum(found), len(found), limit)


class _Probes:
    """Made-up pupils, tried on a sample of the course's skills.

    Each public method yields one flag for each skill tried, which is true if the model misjudged
    it.
    """

    def __init__(self, model: SkillsModel) -> None:
        self._model = model
        items = defaultdict(list)
        for item, skills in zip(model.items, model.item_skills, strict=True):
            for skill in skills if item.type == "practice" and not item.retired else ():
                items[skill].append(item.id)
        every = -(-len(items) // _PROBED_SKILLS) or 1
        self._items = {skill: items[skill] for skill in sorted(items)[::every]}

    def _practise(
        self, belief: Belief, skill: int, scores: Iterable[bool], until_mastered: bool = True
    ) -> Belief:
        names = (self._model.course.skills[skill].id,)
        for score, item in zip(map(float, scores), cycle(self._items[skill])):
            answer = Answer(item, score) if item else SkillAnswer(names, score)
            belief = self._model.update(belief, [Event("", answer)], _RANDOMNESS)
            if until_mastered and belief.status(skill).mastered:
                break
        return belief

    def guessed(self) -> Iterator[bool]:
        rng, skills = _RANDOMNESS.generator("guesses"), list(self._items)
        for _ in range(_GUESSED_SKILLS // len(skills) if skills else 0):
            belief = self._model.initial(_RANDOMNESS)
            for skill in skills:
                belief = self._practise(belief, skill, rng.random(_MOST_GUESSES) < _GUESS)
            yield from self._model.flags(belief)[skills].tolist()

    def denied(self) -> Iterator[bool]:
        belief = self._model.initial(_RANDOMNESS)
        for skill in self._items:
            belief = self._practise(belief, skill, [True] * _LONGEST_RUN)
            yield not belief.status(skill).mastered

    def slipped(self) -> Iterator[bool]:
        for skill in self._items:
            scores = [True] * _RUN_BEFORE_SLIP + [False]
            belief = self._practise(
                self._model.initial(_RANDOMNESS), skill, scores, until_mastered=False
            )
            yield not belief.status(skill).mastered
