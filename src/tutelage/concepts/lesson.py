"""The course of a lesson, whoever picks the examples: when to test, and when to stop."""

from functools import cached_property

import numpy as np

from tutelage.concepts import likelihood, observations
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.model import Belief, HypothesisModel
from tutelage.concepts.picks import Pick, Picker, Request
from tutelage.core.actions import Choice, Content, Options, ShowExample, Stop, StopCause, Test
from tutelage.core.arrays import Flags, Floats, normalise
from tutelage.core.ids import derive_id
from tutelage.core.progress import Progress
from tutelage.core.randomness import Dice
from tutelage.core.words import count

_NEAR_ENOUGH = 0.1  # of epsilon: how close to where the error would end counts as having got there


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
        errors = self._model.expected_errors(belief)
        return Request(
            belief, errors, progress, questions, allowed, listed_only, options.top_k, dice
        )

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

    def _error(self, request: Request) -> float:
        return self._space.overall(request.errors[request.questions])

    def _show(self, request: Request, picks: list[Pick]) -> Choice:
        error = self._error(request)
        best, *others = (self._action(request, pick, error) for pick in picks)
        return Choice(best, tuple(others), picks[0].chance)

    def _action(self, request: Request, pick: Pick, error: float) -> ShowExample:
        course, seen = self._space.course, pick.seen
        example = None if pick.example is None else course.examples[pick.example]
        errors = self._model.expected_errors(self._model.after(request.belief, seen))
        after = self._space.overall(errors[request.questions])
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
        self._test_size = min(settings.test_size, int(self._testable.sum()))
        self._epsilon = model.space.course.epsilon

    def decide(self, belief: Belief, progress: Progress, options: Options, dice: Dice) -> Choice:
        request = self._request(belief, progress, options, dice)
        reached, every = self._reached(request), self._settings.test_every
        if belief.asked < self._test_size:
            if reached:
                excluded = "the request excludes the questions of the test"
                test = self._test(request, options, "to confirm mastery")
                return test or self._stop(request, StopCause.EXHAUSTED, excluded)
            due = every and belief.examples and belief.examples % every == 0
            if due and (test := self._test(request, options, "on the way")):
                return test
        if not reached:
            return self._teach(request, "")
        if self._test_size and belief.right < self._settings.pass_mark * belief.asked - 1e-9:
            return self._teach(request, "the test was failed, and ")
        passed = ", and the test was passed" if self._test_size else ""
        finding = f"the expected error is within {self._epsilon:g}{passed}"
        return self._stop(request, StopCause.MASTERED, finding)

    def _teach(self, request: Request, failure: str) -> Choice:
        """An example, or why there is none. After a `failure`, even a useless one is revision."""
        spent = request.belief.examples >= self._settings.budget
        obstacle = self._obstacle(request)
        if obstacle and (spent or self._levelled_off(request)):
            return self._stop(request, StopCause.UNREACHABLE, obstacle)
        if spent:
            limit = f"the limit of {count(self._settings.budget, 'example')} is reached"
            return self._stop(request, StopCause.BUDGET, failure + limit)
        picks = self._picker.pick(request)
        if picks and (failure or not picks[0].useless):
            return self._show(request, picks)
        if (self._worth_showing(request.progress) & ~request.allowed).any():
            finding = "the request allows no example that would help"
            return self._stop(request, StopCause.EXHAUSTED, failure + finding)
        rule = " to meet the published rule" if self._settings.stop == "published" else ""
        finding = obstacle or f"no example is left that would help{rule}"
        return self._stop(request, StopCause.UNREACHABLE, failure + finding)

    def _obstacle(self, request: Request) -> str | None:
        """Why no teaching could reach epsilon, if that is known."""
        space = self._space
        if (least := space.overall(space.least_errors[request.questions])) > self._epsilon:
            return f"no hypothesis is within {self._epsilon:g}; the least error is {least:.3f}"
        if self._model.parameters.memory == 1 and not space.course.synthesis:
            final = space.overall(self._final_errors[request.questions])
            if final > self._epsilon and not self._reached(request):
                return f"all the examples together would leave an error of {final:.3f}"
        return None

    @cached_property
    def _final_errors(self) -> Floats:
        """For each question, E[err] once every example that does not mislead has been shown."""
        space, log_weights = self._space, self._model.log_prior.copy()
        for piece, margins in space.in_pieces(np.flatnonzero(space.taught & ~space.exceptions)):
            alpha, truth = self._model.parameters.alpha, space.truth(piece).T
            logs = np.log(likelihood.survival(margins, alpha, space.difficulty[piece]))
            log_weights += truth @ (logs * (margins <= 0)) + ~truth @ (logs * (margins > 0))
        result: Floats = (normalise(log_weights) * space.errors).sum(1)
        return result

    def _levelled_off(self, request: Request) -> bool:
        final = self._space.overall(self._final_errors[request.questions])
        near = self._error(request) <= final + _NEAR_ENOUGH * self._epsilon
        return near and request.belief.examples > 0

    def _reached(self, request: Request) -> bool:
        errors = request.errors
        if self._settings.stop == "published":
            # F(S) >= E[err | {}] - epsilon P0(h*) is E[err | S] / P(h* | S) <= epsilon for a
            # perfect target. Only this form keeps the guarantee without one, or after answers.
            on_target = self._model.posterior(request.belief)[
                range(len(errors)), self._space.targets
            ]
            errors = errors / np.maximum(on_target, 1e-300)
        return self._space.overall(errors[request.questions]) <= self._epsilon

    def _test(self, request: Request, options: Options, purpose: str) -> Choice | None:
        """The questions still to ask, the stalest first, or None if too few are allowed."""
        space, seen = self._space, request.progress.seen
        pool = np.flatnonzero(self._testable & self._permitted(Options(exclude=options.exclude)))
        if len(pool) < self._test_size:
            return None
        recency = np.zeros(len(self._testable))
        recency[seen] = 1 + np.arange(len(seen))
        pool = request.dice.generator("test").permutation(pool)
        pool = pool[np.argsort(recency[pool], kind="stable")][: len(pool) - request.belief.asked]
        if space.course.balanced:  # the classes take turns
            turns = space.only[space.labels[pool]].cumsum(0)[range(len(pool)), space.labels[pool]]
            pool = pool[np.argsort(turns, kind="stable")]
        examples = (
            space.course.examples[i] for i in pool[: self._test_size - request.belief.asked]
        )
        questions = tuple(Content(example.id, example.payload) for example in examples)
        error = self._error(request)
        reason = f"a test {purpose} (expected error {error:.3f})"
        return Choice(Test(questions=questions, expected_error=error, reason=reason))
