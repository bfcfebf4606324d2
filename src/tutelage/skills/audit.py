"""Checks whether a model's "mastered" can be trusted, before a refit releases it.

Two things are measured. Real held-out learners should mostly be right in their next answers on a
skill that was just called mastered. And three made-up probe pupils should be judged sensibly: one
who guesses, one who is always right, and one who slips once after a long run.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle

from tutelage.core.events import Answer, Event, SkillAnswer
from tutelage.core.metrics import MasteryScores
from tutelage.core.protocols import Check
from tutelage.core.randomness import RandomStream
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief

_NEXT = 3  # a mastery is judged by this many following answers
# The promise is one wrong in five. This is looser, because the follow-up answers in a log come
# mostly from skills that the platform had doubts about.
_MOST_WRONG = 0.25

_PROBED_SKILLS, _GUESSED_SKILLS = 30, 120
_GUESS, _MOST_GUESSES = 0.25, 15
_LONGEST_RUN, _RUN_BEFORE_SLIP = 30, 20
_LUCKY_SKILLS = 0.3  # allowed for each guesser, since a short course has few answers to expose one
_RANDOMNESS = RandomStream("audit", 0)


class MasteryAudit:
    """The `Audit` of a skills model. Only a learner's first mastery of each skill is judged."""

    def __init__(self, model: SkillsModel) -> None:
        self._model = model
        self._counts: Counter[str] = Counter()
        self._wrong = 0.0
        self.binding = not model.settings.by_threshold

    def add(self, history: Iterable[Event]) -> None:
        model, counts = self._model, self._counts
        belief = model.initial(_RANDOMNESS)
        mastered: dict[int, bool] = {}
        to_judge: dict[int, int] = {}
        for event in history:
            belief = model.update(belief, (event,), _RANDOMNESS)
            for credit in model.outcomes(event.interaction):
                counts["answers"] += 1
                for skill, *_ in model.task_of(event.interaction).effects:
                    status = belief.status(skill)
                    if to_judge.get(skill):
                        to_judge[skill] -= 1
                        counts["next"] += 1
                        self._wrong += 1 - credit
                    if mastered.get(skill):
                        counts["while mastered"] += 1
                        counts["lost"] += not status.mastered
                    elif status.mastered and skill not in to_judge:
                        to_judge[skill] = _NEXT
                        counts["declared"] += 1
                        counts["before"] += status.answers
                    mastered[skill] = status.mastered

    def scores(self) -> MasteryScores:
        counts = self._counts

        def ratio(part: float, whole: str) -> float | None:
            return part / counts[whole] if counts[whole] else None

        return MasteryScores(
            answers=counts["answers"],
            declared=counts["declared"],
            answers_to_master=ratio(counts["before"], "declared"),
            next_answers=counts["next"],
            wrong_share=ratio(self._wrong, "next"),
            lost_share=ratio(counts["lost"], "while mastered"),
        )

    def checks(self) -> Sequence[Check]:
        probes = _Probes(self._model)
        most_guessed = max(0.03, _LUCKY_SKILLS / max(len(self._model.topics), 2))
        masters = "held-out masters get {} of their next three answers wrong"
        return (
            Check(masters, self._wrong, self._counts["next"], _MOST_WRONG),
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
