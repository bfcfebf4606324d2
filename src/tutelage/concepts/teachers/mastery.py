"""The teacher that stops only when the learner has passed a test.

It shows some opening examples and then tests. After a failure it shows more, and tests again at
growing intervals. It gives up when the budget is spent, or when answers stop improving.
"""

import math

import numpy as np

from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.models.answers import SHORTEST_TEST, Answers, Goal, Verdict
from tutelage.concepts.models.hypothesis import Belief, HypothesisModel
from tutelage.concepts.teachers import questions
from tutelage.concepts.teachers.examples import ExampleTeacher
from tutelage.concepts.teachers.picks import Picker, PickRequest
from tutelage.core.actions import Choice, Content, Options, StopCause, Test
from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import count, quote

_OPENING = 10  # examples before the first test, or two for each class if that is more
_SPACING = 1.5  # the examples shown grow by this factor from one test to the next
_ROUNDS = 3  # times that a small course's examples are each shown
_PATIENCE = 4  # a learner who still guesses after this many times the opening examples is stuck
_NEAR_CHANCE = 0.3  # less of the way than this from guessing to the target counts as guessing


class AnswerBasedTeacher(ExampleTeacher):
    """A `Teacher` that also tests and stops. With `tests` false, it never tests."""

    def __init__(
        self, model: HypothesisModel, settings: TeacherSettings, picker: Picker, tests: bool = True
    ) -> None:
        super().__init__(model, settings, picker)
        self._tests = tests
        self._limit = min(settings.budget, _ROUNDS * int(model.space.taught.sum()))

    def decide(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        request = self._request(belief, progress, options, randomness)
        answers = self._model.answers(belief, request.classes)
        verdict = self._model.verdict(answers)
        if verdict is Verdict.PASSED:
            return self._pass(request, answers)
        spent = belief.examples >= self._limit
        opened = belief.examples >= self._opening(request)
        testing = self._tests and verdict is Verdict.OPEN
        left = self._settings.test_size - int(answers.current.sum())
        if testing and (spent or (opened and self._due(request, answers))):
            return self._examine(request, options, answers)
        if testing and left > 0 and self._on_the_way(request):
            return self._examine(request, options, answers, "on the way", left)
        if not self._tests and opened and self._error(request) <= self._model.epsilon:
            finding = f"the expected error is within {self._model.epsilon:g}, but is untested"
            return self._stop(request, StopCause.MASTERED, finding)
        if verdict is Verdict.FAILED and (why_stuck := self._why_stuck(request, answers)):
            return self._stop(request, StopCause.STUCK, why_stuck)
        if spent:
            return self._give_up(request, answers)
        if picks := self._picker.pick(request):
            return self._show(request, picks)
        if testing and belief.examples:
            return self._examine(request, options, answers)
        return self._stop(request, StopCause.EXHAUSTED, "the request allows no further example")

    def _opening(self, request: PickRequest) -> int:
        groups = len(Goal.of(self._space, request.classes).shares)
        half = int(self._space.taught.sum()) // 2  # so that a small course has some left to ask
        return max(min(max(_OPENING, 2 * groups), half), groups)

    def _due(self, request: PickRequest, answers: Answers) -> bool:
        """Whether a full test is under way, or enough has been taught since the last."""
        spaced = request.belief.examples >= math.ceil(_SPACING * answers.last_test)
        return spaced or bool(answers.current.sum() >= SHORTEST_TEST)

    def _on_the_way(self, request: PickRequest) -> bool:
        every, examples = self._settings.test_every, request.belief.examples
        return bool(every and examples and examples % every == 0)

    def _why_stuck(self, request: PickRequest, answers: Answers) -> str:
        """Why more examples would not help a learner who has just failed, if that is so."""
        rounds = request.belief.examples / self._opening(request)
        if rounds < _PATIENCE or overlap(self._model):
            return ""
        after = f"after {count(request.belief.examples, 'example')}"
        chance = 1 - 1 / len(Goal.of(self._space, request.classes).shares)
        target, (error, worth) = self._model.test_target, answers.measured(answers.tested)
        if error >= chance - _NEAR_CHANCE * (chance - target):
            advice = "check that the learner can see the features, and is trying"
            return f"{after} the answers are little better than guesses; {advice}"
        recent = answers.record["after"] > request.belief.examples / 2
        now, before = (answers.measured(answers.tested & part)[0] for part in (recent, ~recent))
        far = error > target + 2 * math.sqrt(target * (1 - target) / worth)
        if rounds >= 2 * _PATIENCE and far and now >= before > 0:
            return f"{after} the tests have stopped improving: {self._shortfall(answers)}"
        return ""

    def _pass(self, request: PickRequest, answers: Answers) -> Choice:
        right, asked = int((answers.current & ~answers.wrong).sum()), int(answers.current.sum())
        return self._stop(
            request, StopCause.MASTERED, f"the test was passed, with {right} of {asked} right"
        )

    def _give_up(self, request: PickRequest, answers: Answers) -> Choice:
        examples = count(request.belief.examples, "example")
        finding = f"after {examples}, which is the limit, {self._shortfall(answers)}"
        if obstacle := overlap(self._model):
            return self._stop(request, StopCause.UNREACHABLE, f"{finding}; {obstacle}")
        return self._stop(request, StopCause.BUDGET, finding)

    def _shortfall(self, answers: Answers) -> str:
        """How the tests went, and the commonest mistake."""
        target, names = self._model.test_target, self._space.course.classes
        error, worth = answers.measured(answers.tested)
        if not worth:
            return f"the error is not within {target:g}"
        finding = f"{error:.0%} of recent test answers are wrong, and a pass needs clearly under "
        finding += f"{target:.0%}" + ", with no class mostly wrong" * (error < target)
        if (mistakes := answers.mistakes(len(names))).any():
            label, named = (quote(names[n]) for n in divmod(mistakes.argmax(), len(names)))
            return f"{finding}; the commonest mistake is to take {label} for {named}"
        worst = np.bincount(answers.record["label"][answers.wrong], minlength=1).argmax()
        return f"{finding}; most mistakes are on {quote(names[worst])}"

    def _examine(
        self,
        request: PickRequest,
        options: Options,
        answers: Answers,
        purpose: str = "of mastery",
        size: int | None = None,
    ) -> Choice:
        """Ask the next questions of a full test, using unseen examples if few are held back."""
        space, groups = self._space, Goal.of(self._space, request.classes).groups
        everything = space.taught | space.held_back
        pool = everything & self._permitted(Options(exclude=options.exclude))
        enough = min(self._model.test_length(answers), everything.sum())
        if pool.sum() < enough or len(np.unique(groups[space.labels[pool]])) <= groups.max():
            return self._excluded(request)
        asked = answers.by_group(answers.current)
        return self._test(request, pool, groups, asked, size or self._settings.test_size, purpose)

    def _excluded(self, request: PickRequest) -> Choice:
        finding = "the request excludes the questions of the test"
        return self._stop(request, StopCause.EXHAUSTED, finding)

    def _test(
        self,
        request: PickRequest,
        pool: Flags,
        groups: Indices,
        asked: Floats,
        size: int,
        purpose: str,
    ) -> Choice:
        chosen = questions.choose(self._space, request, pool, groups, asked, size)
        examples = (self._space.course.examples[index] for index in chosen)
        contents = tuple(Content(example.id, example.payload) for example in examples)
        error = self._error(request)
        reason = f"a test {purpose} (expected error {error:.3f})"
        return Choice(Test(questions=contents, expected_error=error, reason=reason))


def overlap(model: HypothesisModel) -> str:
    """Why hardly any learner could pass, if the classes overlap too much for that."""
    space = model.space
    least = min(model.geometry.overlap, space.overall(space.least_errors))
    if least <= model.test_target:
        return ""
    return (
        f"the classes overlap: the best rule and the nearest neighbours both get at least "
        f"{least:.0%} wrong, so add a feature that tells them apart, or raise epsilon"
    )
