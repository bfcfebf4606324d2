"""A teacher for learners of any theory: cover each class, then sharpen the boundaries.

The classes take turns. Within a class, the candidates are the examples that do most for its
facility location, that is, which leave its members nearest to a shown example. That rules out
outliers. Of those, it shows the one after which the assumed learners would answer best, with each
counting as far as this learner's answers bear it out and as it could learn the course at all.
"""

from functools import cached_property

import numpy as np

from tutelage.concepts import likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.geometry import distances, facility_costs
from tutelage.concepts.models.answers import Goal
from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.mixture import MixtureModel
from tutelage.concepts.models.similarity import CandidateExamples, TrainedLearner
from tutelage.concepts.teachers.picks import Pick, PickRequest, showing
from tutelage.core.arrays import Floats, Indices
from tutelage.core.wording import quote

_POOL = 256  # how many of a class's examples one decision looks at
_CANDIDATES = 64
_FEWEST_CANDIDATES = 8
_CELLS = 2**17  # candidates times items times classes, which bounds the work for one class
_CLASSES_TRIED = 3
_THOROUGH = 200  # examples, after which a learner has learnt about all that they can
_LEAST_PROMISE = 0.01


class RobustPicker:
    """The `Picker` of the robust teacher. It works only with a `MixtureModel`."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        assert isinstance(model, MixtureModel)
        self._model = model
        self._space = model.space

    @cached_property
    def _promise(self) -> Floats:
        """For each theory, from 0 to 1, how well it can learn this course relative to the best.

        No example helps a linear learner with a class that surrounds another, and the examples
        that come nearest to doing so are bad ones for everyone else.
        """
        space, geometry = self._space, self._model.geometry
        truth = geometry.sample_labels
        shown = np.random.default_rng(0).permutation(geometry.sample)[:_THOROUGH]
        worth = 1 / (np.bincount(truth)[truth] * len(space.only))
        taught = self._model.taught(shown, geometry.sample_points)
        right = [(learner.chances.argmax(0) == truth) @ worth for learner in taught]
        right.append(1 - space.overall(space.least_errors))
        above_chance = np.maximum(np.array(right) - 1 / len(space.only), 1e-9)
        result: Floats = np.maximum((above_chance / above_chance.max()) ** 3, _LEAST_PROMISE)
        return result

    def pick(self, request: PickRequest) -> list[Pick]:
        space, goal = self._space, Goal.of(self._space, request.classes)
        geometry = self._model.geometry
        counts = np.bincount(space.labels[request.belief.shown], minlength=len(space.only))
        ranked: list[tuple[bool, float, int]] = []
        taught: list[TrainedLearner] = []
        for turn, (label, due) in enumerate(self._turns(request, goal, counts)):
            # Until every class has an example, gains are no guide to which should come first.
            competes = due and turn < (_CLASSES_TRIED if counts.all() else 1)
            if not competes and len(ranked) >= request.k:
                break
            if not (taught and counts.all()):
                # Use the medoid in place of each class that has not been shown yet.
                coming = (counts == 0) & (np.arange(len(counts)) != label)
                shown = np.concatenate([request.belief.shown, geometry.medoids[coming]])
                taught = self._model.taught(shown, geometry.sample_points)
            examples = self._candidates(request, label)
            gains = self._gains(request, goal, taught, examples, label)
            pairs = zip(gains.tolist(), examples.tolist(), strict=True)
            ranked += [(not competes, -gain, index) for gain, index in pairs]
        return [
            Pick(index, showing(space, index), self._why(index, counts))
            for *_, index in sorted(ranked)[: request.k]
        ]

    def _why(self, example: int, counts: Indices) -> str:
        label = self._space.labels[example]
        name = quote(self._space.course.classes[label])
        if not counts[label]:
            return f"is typical of {name}"
        return f"of {name} does most against likely mistakes"

    def _turns(self, request: PickRequest, goal: Goal, counts: Indices) -> list[tuple[int, bool]]:
        """The classes that have an example to show, the neediest first, and whether each is due.

        Learners favour a class that they have seen more of, so none may get far ahead.
        """
        labels = np.flatnonzero(np.bincount(self._space.labels[request.allowed]))
        if not len(labels):
            return []
        turns = (counts * np.bincount(goal.groups)[goal.groups])[labels]
        due = turns <= turns.min() * 1.5
        errors = np.zeros(len(counts))
        if counts.all() and due.sum() > _CLASSES_TRIED:
            states = self._model.classes(request.belief).values()
            errors = np.array([state.expected_error for state in states])
        return [(int(labels[n]), bool(due[n])) for n in np.lexsort((-errors[labels], ~due))]

    def _candidates(self, request: PickRequest, label: int) -> Indices:
        """The allowed examples that would best cover the class, with those already shown."""
        geometry, shown = self._model.geometry, request.belief.shown
        members = geometry.members[label]
        pool = members[request.allowed[members]][:_POOL]
        most = _CELLS // (len(geometry.sample) * len(geometry.members))
        most = min(max(most, _FEWEST_CANDIDATES), _CANDIDATES)
        if self._model.shares(request.belief)[-1].sum() > 0.5:
            most *= _POOL // _CANDIDATES  # a hypothesis learner gains most from atypical examples
        own = geometry.points(shown[self._space.labels[shown] == label])
        clients = geometry.sample_points[geometry.sample_labels == label]
        costs = facility_costs(geometry.points(pool), own, clients)
        best: Indices = pool[np.argsort(costs, kind="stable")[: max(most, request.k)]]
        return best

    def _gains(
        self,
        request: PickRequest,
        goal: Goal,
        taught: list[TrainedLearner],
        examples: Indices,
        label: int,
    ) -> Floats:
        """The rise in the share of right answers that each example is expected to bring."""
        geometry, truth = self._model.geometry, self._model.geometry.sample_labels
        *shares, on_hypotheses = self._model.shares(request.belief).sum(1) * self._promise
        worth, points = (goal.class_shares / np.bincount(truth))[truth], geometry.points(examples)
        candidates = CandidateExamples(label, points, distances(points, geometry.sample_points))
        gains: Floats = on_hypotheses * self._hypothesis_gains(request, examples, label)
        for share, learner in zip(shares, taught, strict=True):
            before = learner.chances[truth, np.arange(len(truth))] @ worth
            gains += share * (learner.right_after(candidates, truth) @ worth - before)
        gains -= np.abs(gains) * self._space.difficulty[examples]
        return gains

    def _hypothesis_gains(self, request: PickRequest, examples: Indices, label: int) -> Floats:
        """How far each example lowers the hypothesis learner's expected error."""
        space, posterior = self._space, self._model.posterior(request.belief)
        margins = space.margins(space.features[examples])
        survival = likelihood.survival(margins, self._model.parameters.alpha)
        if_yes, if_no = np.where(margins > 0, 1, survival), np.where(margins > 0, survival, 1)
        says_yes = likelihood.questions(space.only[label])
        wrong, total = (
            np.where(says_yes, if_yes @ weights.T, if_no @ weights.T)
            for weights in (posterior * space.errors, posterior)
        )
        lowered = (request.errors - wrong / total)[:, request.questions].sum(1)
        result: Floats = lowered / (
            1 if len(says_yes) == 1 else 2
        )  # as in `HypothesisSpace.overall`
        return result
