"""The learner model that does not assume one theory of how people learn categories.

The belief weighs the similarity learners and the hypothesis learner, each at a few lapse rates, by
how well each has predicted this learner's answers.
"""

from functools import cached_property

import numpy as np

from tutelage.concepts import likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.geometry import distances
from tutelage.concepts.models import similarity
from tutelage.concepts.models.answers import Goal
from tutelage.concepts.models.hypothesis import Belief, HypothesisModel
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.models.similarity import TrainedLearner, TrainingSet
from tutelage.concepts.parameters import LAPSES, THEORIES, Parameters
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats, Indices, Singles, normalise
from tutelage.core.caches import cached_method
from tutelage.core.learners import ClassState
from tutelage.core.randomness import RandomStream

DECLARED_SHARES = np.outer(THEORIES, (0.8, 0.14, 0.04, 0.02))
"""The prior over learners, by row, and their lapse rates."""

_REMEMBERED = 256  # examples, which bounds the work of each event
_CACHED_SEQUENCES = 32


class MixtureModel(HypothesisModel):
    """A `LearnerModel` in which only a passed test confers mastery."""

    def __init__(
        self, space: HypothesisSpace, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        super().__init__(space, parameters, settings)
        self._log_shares = np.log(parameters.shares or DECLARED_SHARES).ravel()
        # One decision asks several times, and many learners are shown the same examples.
        self._confusions = cached_method(self._similarity_confusions, _CACHED_SEQUENCES)

    def initial(self, randomness: RandomStream) -> Belief:
        return (
            super().initial(randomness)._replace(support=np.zeros(DECLARED_SHARES.size, np.float32))
        )

    def after(self, belief: Belief, seen: Observation) -> Belief:
        support, shown = belief.support, belief.shown
        if seen.answer is not None:
            meant = self._by_learner(belief, seen.features) @ seen.answer
            chances = np.outer(meant, 1 - LAPSES) + LAPSES * seen.answer.mean()
            support = (support + np.log(chances).ravel()).astype(np.float32)
        if seen.labelled and seen.example >= 0:
            shown = np.append(shown[1 - _REMEMBERED :], np.int32(seen.example))
        return super().after(belief, seen)._replace(support=support, shown=shown)

    def shares(self, belief: Belief) -> Floats:
        """The posterior over learners and lapse rates."""
        return normalise(self._log_shares + belief.support).reshape(DECLARED_SHARES.shape)

    def taught(self, shown: Indices, items: Floats) -> list[TrainedLearner]:
        """Train each of the similarity learners on the examples that were shown."""
        points, kept = self.geometry.points(shown), self.parameters.memory ** np.arange(len(shown))
        labels = self.space.only[:, self.space.labels[shown]] * kept[::-1]
        training = TrainingSet(points, labels, items, distances(points, items))
        return [learner.after(training) for learner in similarity.LEARNERS]

    def _by_learner(self, belief: Belief, features: Floats) -> Floats:
        """Each learner's chance of naming each class for one example. The hypotheses come last."""
        taught = self.taught(belief.shown, self.geometry.place(features[None]))
        return np.array([*(one.chances[:, 0] for one in taught), super().chances(belief, features)])

    def _mixed(self, belief: Belief, by_learner: Floats) -> Floats:
        shares = self.shares(belief)
        meant = np.tensordot(shares @ (1 - LAPSES), by_learner, 1)
        result: Floats = meant + (shares @ LAPSES).sum() / len(self.topics)
        return result

    def chances(self, belief: Belief, features: Floats) -> Floats:
        """The chance that the learner names each class, for one example."""
        return self._mixed(belief, self._by_learner(belief, features))

    def confusion(self, belief: Belief) -> Floats:
        """The expected chance that each class, by row, is taken for each."""
        yes = (
            (self._says_yes @ self.posterior(belief).T.astype(np.float32)).astype(float).clip(0, 1)
        )
        by_rule = likelihood.class_chances(likelihood.doubted(yes), self.parameters.noise)
        others = self._confusions(tuple(belief.shown.tolist()))
        return self._mixed(belief, np.array([*others, self._class_means @ by_rule]))

    def _similarity_confusions(self, shown: tuple[int, ...]) -> list[Floats]:
        taught = self.taught(np.array(shown, np.intp), self.geometry.sample_points)
        return [self._class_means @ one.chances.T for one in taught]

    @cached_property
    def _says_yes(self) -> Singles:
        margins = self.space.margins(self.space.features[self.geometry.sample])
        return (margins > 0).astype(np.float32)

    @cached_property
    def _class_means(self) -> Floats:
        """The matrix that averages values for the sample's examples by class."""
        members = self.space.only[:, self.geometry.sample_labels]
        result: Floats = members / members.sum(1, keepdims=True)
        return result

    def error(self, belief: Belief, wanted: Flags | None = None) -> float:
        goal = Goal.of(self.space, wanted)
        return self._by_answers(self.answers(belief, wanted), goal.error(self.confusion(belief)))

    def classes(self, belief: Belief) -> dict[str, ClassState]:
        answers, passed = self.answers(belief), self.passed(belief)
        errors = answers.class_errors(1 - self.confusion(belief).diagonal())
        # A class can also be passed alone, in a test for a goal that named only it.
        alone = answers.by_group(answers.current) > 2
        return {
            name: ClassState(
                expected_error=float(errors[c]),
                mastered=passed or bool(alone[c] and self.passed(belief, self.space.only[c])),
            )
            for c, name in enumerate(self.topics)
        }
