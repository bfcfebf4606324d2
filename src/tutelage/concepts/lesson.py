"""The course of a lesson, whoever picks the examples: when to test, and when to stop."""

import numpy as np

from tutelage.concepts import likelihood, observations
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.likelihood import Flags
from tutelage.concepts.model import Belief, HypothesisModel
from tutelage.concepts.picks import Pick, Picker, Request
from tutelage.core.actions import Choice, Content, Options, ShowExample, Stop, StopCause, Test
from tutelage.core.ids import derive_id
from tutelage.core.progress import Progress
from tutelage.core.randomness import Dice
from tutelage.core.words import count

_NEAR_ENOUGH = 0.1  # of epsilon: how close to the least possible error counts as having got there


class Drill:
    """A `Teacher` that only shows examples, for as long as it has any."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings, picker: Picker) -> None:
        self._model = model
        self._space = model.space
        self._settings = settings
        self._picker = picker

    def check(self, options: Options) -> None:
        self._questions(options)
        self._permitted(options)

    def decide(self, belief: Belief, progress: Progress, options: Options, dice: Dice) -> Choice:
        request = self._request(belief, progress, options, dice)
        if picks := self._picker.pick(request):
            return self._show(request, picks)
        return self._stop(request, StopCause.EXHAUSTED, "no example is left to show")

    def _request(self, belief: Belief, progress: Progress, options: Options, dice: Dice) -> Request:
        allowed = self._worth_showing(progress) & self._permitted(options)
        questions, listed_only = self._questions(options), bool(options.include)
        return Request(belief, progress, questions, allowed, listed_only, options.top_k, dice)

    def _questions(self, options: Options) -> Flags:
        goal = [observations.find_class(self._space, name, "options.goal") for name in options.goal]
        if not goal or self._space.shape[0] == 1:
            return np.ones(self._space.shape[0], bool)
        return np.isin(np.arange(self._space.shape[0]), goal)

    def _permitted(self, options: Options) -> Flags:
        permitted = np.full(len(self._space.labels), not options.include)
        for name in options.include:
            permitted[observations.find_example(self._space, name, "options.include")] = True
        for name in options.exclude:
            permitted[observations.find_example(self._space, name, "options.exclude")] = False
        return permitted

    def _worth_showing(self, progress: Progress) -> Flags:
        worth = self._space.taught.copy()
        if self._settings.skip_exceptions:
            worth &= ~self._space.exceptions
        if self._model.parameters.memory == 1:
            worth[progress.seen] = False
        return worth

    def _error(self, request: Request, belief: Belief | None = None) -> float:
        errors = self._model.expected_errors(belief or request.belief)
        return float(errors[request.questions].mean())

    def _show(self, request: Request, picks: list[Pick]) -> Choice:
        error = self._error(request)
        best, *others = (self._action(request, pick, error) for pick in picks)
        return Choice(best, tuple(others), picks[0].chance)

    def _action(self, request: Request, pick: Pick, error: float) -> ShowExample:
        course, seen = self._space.course, pick.seen
        example = None if pick.example is None else course.examples[pick.example]
        after = self._error(request, self._model.after(request.belief, seen))
        return ShowExample(
            item=example.id if example else f"synthesised-{derive_id(seen.features.data.hex())}",
            label=course.classes[seen.label],
            payload=example.payload if example else "",
            explanation=example.explanation if example else "",
            features=() if example else tuple(seen.features.tolist()),
            p_correct=float(self._model.chances(request.belief, seen.features)[seen.label]),
            expected_error=error,
            expected_error_after=after,
            reason=f"this example {pick.why} (expected error {error:.3f}, then {after:.3f})",
        )

    def _stop(self, request: Request, cause: StopCause, finding: str) -> Choice:
        error = self._error(request)
        reason = f"{cause}: {finding} (expected error {error:.3f})"
        return Choice(Stop(cause=cause, reason=reason, expected_error=error))


class Lesson(Drill):
    """A `Teacher` that also tests and stops. With `tests` false, it never tests."""

    def __init__(
        self, model: HypothesisModel, settings: TeacherSettings, picker: Picker, tests: bool = True
    ) -> None:
        super().__init__(model, settings, picker)
        self._testable = model.space.held_back & tests
        self._epsilon = model.space.course.epsilon

    def decide(self, belief: Belief, progress: Progress, options: Options, dice: Dice) -> Choice:
        request = self._request(belief, progress, options, dice)
        reached = self._reached(request)
        if test := self._test(request, options, reached):
            return Choice(test)
        if reached and self._passed(belief):
            passed = ", and the test was passed" if belief.asked and self._testable.any() else ""
            finding = f"the expected error is within {self._epsilon:g}{passed}"
            return self._stop(request, StopCause.MASTERED, finding)

        least = float(self._space.least_errors[request.questions].mean())
        hopeless = least > self._epsilon
        near = self._error(request) <= least + _NEAR_ENOUGH * self._epsilon
        spent = belief.examples >= self._settings.budget
        if not (spent or (hopeless and near)):
            picks = self._picker.pick(request)
            if picks and (reached or not picks[0].useless):  # a failed test calls for revision
                return self._show(request, picks)
            if (self._worth_showing(progress) & ~request.allowed).any():
                finding = "the request allows no example that would help"
                return self._stop(request, StopCause.EXHAUSTED, finding)
        if hopeless:
            finding = f"no hypothesis is within {self._epsilon:g}; the least error is {least:.3f}"
            return self._stop(request, StopCause.UNREACHABLE, finding)
        if spent:
            finding = f"the limit of {count(self._settings.budget, 'example')} is reached"
            return self._stop(request, StopCause.BUDGET, finding)
        return self._stop(request, StopCause.UNREACHABLE, "no example is left that would help")

    def _reached(self, request: Request) -> bool:
        if self._settings.stop == "expected":
            return self._error(request) <= self._epsilon
        # F(S) >= E[err | {}] - epsilon P0(h*) is the same as E[err | S] <= epsilon P(h* | S) if the
        # target is perfect. Only this form keeps the guarantee when it is not, or after answers.
        posterior = likelihood.normalise(self._model.log_prior + request.belief.evidence)
        on_target = posterior[np.arange(len(posterior)), self._space.targets]
        within = self._model.expected_errors(request.belief) <= self._epsilon * on_target
        return bool(within[request.questions].all())

    def _passed(self, belief: Belief) -> bool:
        return (
            not self._testable.any()
            or belief.right >= self._settings.pass_mark * belief.asked - 1e-9
        )

    def _test(self, request: Request, options: Options, final: bool) -> Test | None:
        """The questions still to ask, if a test is due: unseen ones first, then the stalest."""
        every, belief = self._settings.test_every, request.belief
        if not (final or (every and belief.examples and belief.examples % every == 0)):
            return None
        pool = np.flatnonzero(self._testable & self._permitted(options))
        size = min(self._settings.test_size, len(pool)) - belief.asked
        if size <= 0:
            return None
        recency = np.zeros(len(self._testable))
        recency[request.progress.seen] = 1 + np.arange(len(request.progress.seen))
        pool = request.dice.generator("test").permutation(pool)
        chosen = pool[np.argsort(recency[pool], kind="stable")[:size]]
        examples = (self._space.course.examples[index] for index in chosen)
        error = self._error(request)
        purpose = "to confirm mastery" if final else f"due every {count(every or 0, 'example')}"
        return Test(
            questions=tuple(Content(example.id, example.payload) for example in examples),
            expected_error=error,
            reason=f"a test {purpose} (expected error {error:.3f})",
        )
