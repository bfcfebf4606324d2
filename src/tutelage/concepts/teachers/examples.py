"""The base of the concept teachers, which turns a picker's choices into `ShowExample` actions."""

import numpy as np

from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.models import observations
from tutelage.concepts.models.hypothesis import Belief, HypothesisModel
from tutelage.concepts.teachers.contrast import Contrasts
from tutelage.concepts.teachers.picks import Pick, Picker, PickRequest
from tutelage.core.actions import Choice, Options, ShowExample, Stop, StopCause
from tutelage.core.arrays import Flags, Floats
from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import derive_id
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream

_EXPECTED_MISTAKES = 0.1  # the model's prediction counts as this many real mistakes


class ExampleTeacher:
    """A `Teacher` that only shows examples, for as long as it has any."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings, picker: Picker) -> None:
        self._model = model
        self._space = model.space
        self._settings = settings
        self._picker = picker
        self._contrasts = Contrasts(model.space)

    def check(self, options: Options) -> None:
        if options.homework:
            raise InvalidArgument("a concepts course takes no homework", "options.homework")
        self._classes(options)
        self._permitted(options)

    def decide(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        request = self._request(belief, progress, options, randomness)
        if picks := self._picker.pick(request):
            return self._show(request, picks)
        return self._stop(request, StopCause.EXHAUSTED, "no example is left to show")

    def _request(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> PickRequest:
        allowed = self._worth_showing(belief, progress) & self._permitted(options)
        classes, listed_only = self._classes(options), bool(options.include)
        errors = self._model.expected_errors(belief)
        questions = classes if len(errors) > 1 else np.ones(1, bool)
        return PickRequest(
            belief,
            errors,
            progress,
            classes,
            questions,
            allowed,
            listed_only,
            options.top_k,
            randomness,
        )

    def _classes(self, options: Options) -> Flags:
        goal = [observations.find_class(self._space, name, "options.goal") for name in options.goal]
        classes = np.full(len(self._space.only), not goal)
        classes[goal] = True
        return classes

    def _permitted(self, options: Options) -> Flags:
        permitted = np.full(len(self._space.labels), not options.include)
        for name in options.include:
            permitted[observations.find_example(self._space, name, "options.include")] = True
        for name in options.exclude:
            permitted[observations.find_example(self._space, name, "options.exclude")] = False
        return permitted

    def _worth_showing(self, belief: Belief, progress: Progress) -> Flags:
        worth = self._space.taught.copy()
        if self._settings.skip_exceptions:
            worth &= ~self._space.exceptions
        if self._settings.stop == "answers":
            # A class's examples come round again once all have been shown. Tests use none up.
            times = np.bincount(belief.shown, minlength=len(worth))
            for members in self._model.geometry.members:
                left = members[worth[members]]
                worth[left] = times[left] == times[left].min(initial=len(belief.shown))
        elif self._model.parameters.memory == 1:
            worth[progress.seen] = False
        return worth

    def _error(self, request: PickRequest) -> float:
        return self._model.error(request.belief, request.classes)

    def _show(self, request: PickRequest, picks: list[Pick]) -> Choice:
        error = self._error(request)
        best, *others = (self._action(request, pick, error) for pick in picks)
        return Choice(best, tuple(others), picks[0].chance)

    def _action(self, request: PickRequest, pick: Pick, error: float) -> ShowExample:
        course, seen = self._space.course, pick.seen
        example = None if pick.example is None else course.examples[pick.example]
        after = self._model.error(self._model.after(request.belief, seen), request.classes)
        chances = self._model.chances(request.belief, seen.features)
        rival = self._rival(request.belief, seen.label, chances)
        return ShowExample(
            item=example.id if example else f"synthesised-{derive_id(seen.features.data.hex())}",
            label=course.classes[seen.label],
            payload=example.payload if example else "",
            explanation=example.explanation if example else "",
            confused_with=course.classes[rival],
            contrast=self._contrasts.sentence(seen.features, seen.label, rival),
            features=() if example else tuple(seen.features.tolist()),
            p_correct=float(chances[seen.label]),
            expected_error=error,
            expected_error_after=after,
            reason=f"this example {pick.why} (expected error {error:.3f}, then {after:.3f})",
        )

    def _rival(self, belief: Belief, label: int, chances: Floats) -> int:
        """The class that the learner has lately mixed up with this one, or else is likeliest to."""
        mistakes = self._model.answers(belief).mistakes(len(chances))
        wrong = np.where(self._space.only[label], 0, chances)
        mixed_up = (
            mistakes[label] + mistakes[:, label] / 2 + _EXPECTED_MISTAKES * wrong / wrong.sum()
        )
        mixed_up[label] = -1
        return int(mixed_up.argmax())

    def _stop(self, request: PickRequest, cause: StopCause, finding: str) -> Choice:
        error = self._error(request)
        reason = f"{cause}: {finding} (expected error {error:.3f})"
        return Choice(Stop(cause=cause, reason=reason, expected_error=error))
