"""The teacher that stops when the model's expected error is low, as in Singla et al. (2014).

Answers can delay that stop, but never bring it forward. A learner whose answers fall short of the
pass mark must also pass the full test that `AnswerBasedTeacher` gives.
"""

from functools import cached_property

import numpy as np

from tutelage.concepts import likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.models.answers import SHORTEST_TEST, Answers, Verdict
from tutelage.concepts.models.hypothesis import Belief, HypothesisModel
from tutelage.concepts.teachers.mastery import AnswerBasedTeacher
from tutelage.concepts.teachers.picks import Picker, PickRequest
from tutelage.core.actions import Choice, Options, StopCause
from tutelage.core.arrays import Floats, normalise
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import count

_NEAR_ENOUGH = 0.1  # of epsilon: how close to where the error would end counts as having got there


class ExpectedErrorTeacher(AnswerBasedTeacher):
    """The `Teacher` of the stops `expected` and `published`."""

    def __init__(
        self, model: HypothesisModel, settings: TeacherSettings, picker: Picker, tests: bool = True
    ) -> None:
        super().__init__(model, settings, picker, tests)
        self._testable = model.space.held_back & tests
        self._test_size = min(settings.test_size, int(self._testable.sum()))
        self._epsilon = model.epsilon

    def decide(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        request = self._request(belief, progress, options, randomness)
        reached, answers = self._reached(request), self._model.answers(belief)
        short = answers.current & belief.record["held_back"]
        unfinished = short.sum() < self._test_size
        if unfinished and not reached and self._on_the_way(request):
            test = self._short_test(request, options, answers, "on the way")
            return test or self._teach(request, "")
        if not reached:
            return self._teach(request, "")
        if not self._model.in_doubt(belief) and unfinished:
            test = self._short_test(request, options, answers, "to confirm mastery")
            return test or self._excluded(request)
        failed = (short & answers.wrong).sum() > self._model.test_target * short.sum() + 1e-9
        if failed or self._model.in_doubt(belief):
            return self._resolve_doubt(request, options, failed and short.sum() == self._test_size)
        passed = ", and the test was passed" if self._test_size else ""
        finding = f"the expected error is within {self._epsilon:g}{passed}"
        return self._stop(request, StopCause.MASTERED, finding)

    def _resolve_doubt(self, request: PickRequest, options: Options, just_failed: bool) -> Choice:
        """Teach and give full tests by turns, with a last test when teaching has to end."""
        answers = self._model.answers(request.belief, request.classes)
        verdict = self._model.verdict(answers)
        if verdict is Verdict.PASSED:
            return self._pass(request, answers)
        if verdict is Verdict.FAILED and (why_stuck := self._why_stuck(request, answers)):
            return self._stop(request, StopCause.STUCK, why_stuck)
        first_failure = just_failed and answers.tested.sum() < SHORTEST_TEST
        is_open = verdict is Verdict.OPEN and not first_failure
        if is_open and self._due(request, answers):
            return self._examine(request, options, answers)
        choice = self._teach(request, f"{self._shortfall(answers)}; ")
        if is_open and choice.action.kind == "stop":
            return self._examine(request, options, answers)
        return choice

    def _short_test(
        self, request: PickRequest, options: Options, answers: Answers, purpose: str
    ) -> Choice | None:
        """The held-back questions still to ask, or None if too few are allowed."""
        space, short = self._space, answers.current & request.belief.record["held_back"]
        pool = self._testable & self._permitted(Options(exclude=options.exclude))
        if pool.sum() < self._test_size:
            return None
        groups = np.arange(len(space.only)) * space.course.balanced
        size = self._test_size - int(short.sum())
        return self._test(request, pool, groups, answers.by_group(short), size, purpose)

    def _teach(self, request: PickRequest, failure: str) -> Choice:
        """Show an example, or stop and say why. After a `failure`, any example is revision."""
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
        if (self._worth_showing(request.belief, request.progress) & ~request.allowed).any():
            finding = "the request allows no example that would help"
            return self._stop(request, StopCause.EXHAUSTED, failure + finding)
        rule = " to meet the published rule" if self._settings.stop == "published" else ""
        finding = obstacle or f"no example is left that would help{rule}"
        return self._stop(request, StopCause.UNREACHABLE, failure + finding)

    def _obstacle(self, request: PickRequest) -> str | None:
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

    def _levelled_off(self, request: PickRequest) -> bool:
        final = self._space.overall(self._final_errors[request.questions])
        near = (
            self._space.overall(request.errors[request.questions])
            <= final + _NEAR_ENOUGH * self._epsilon
        )
        return near and request.belief.examples > 0

    def _reached(self, request: PickRequest) -> bool:
        errors = request.errors
        if self._settings.stop == "published":
            # F(S) >= E[err | {}] - epsilon P0(h*) is E[err | S] / P(h* | S) <= epsilon for a
            # perfect target. Only this form keeps the guarantee without one, or after answers.
            on_target = self._model.posterior(request.belief)[
                range(len(errors)), self._space.targets
            ]
            errors = errors / np.maximum(on_target, 1e-300)
        return self._space.overall(errors[request.questions]) <= self._epsilon
