"""The log loss of logged answers, each given what came before it, and its gradient.

The log weights are a sum of one term for each parameter, so their slopes are carried forward
beside them, for many learners at once. The parameters come as one vector: log alpha, the logit of
the noise, the persistence, and then a shift to each log prior.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tutelage.concepts import likelihood
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats, Indices, normalise

SCALARS = 3

_CELLS_AT_ONCE = 2**14  # few enough to stay in the processor's cache


class ObservationColumns(NamedTuple):
    """Observations as one array for each field. A missing answer allows every class."""

    features: Floats
    label: Indices
    difficulty: Floats
    answer: Flags
    labelled: Flags
    example: Indices

    @classmethod
    def of(cls, seen: Sequence[Observation], classes: int) -> "ObservationColumns":
        silent = np.ones(classes, bool)
        rows = (one._replace(answer=silent) if one.answer is None else one for one in seen)
        columns = zip(*rows, strict=True)
        return cls(*map(np.array, islice(columns, len(cls._fields))))

    def observations(self) -> Iterator[Observation]:
        for seen in map(Observation, *self):
            assert seen.answer is not None
            yield seen._replace(answer=None) if seen.answer.all() else seen

    @property
    def answers(self) -> int:
        return int((~self.answer.all(1)).sum())


class Loss:
    """The loss of some learners' logs."""

    def __init__(
        self, space: HypothesisSpace, memory: float, logs: Sequence[ObservationColumns]
    ) -> None:
        self._space = space
        self._memory = memory
        with np.errstate(divide="ignore"):
            self._log_prior = np.log(space.declared_prior)
        longest_first = sorted(logs, key=lambda log: -len(log.label))
        size = max(1, _CELLS_AT_ONCE // self._log_prior.size)
        self._cohorts = [
            list(_in_step(longest_first[at : at + size])) for at in range(0, len(logs), size)
        ]

    def unpack(self, values: Floats) -> tuple[float, float, float, Floats]:
        """Alpha, the noise, the persistence and the log prior."""
        log_prior = self._log_prior + values[SCALARS:].reshape(self._log_prior.shape)
        return float(np.exp(values[0])), float(expit(values[1])), float(values[2]), log_prior

    def __call__(self, values: Floats) -> tuple[Floats, Floats]:
        """Each learner's loss, and the gradient of their sum."""
        losses, slope = [], np.zeros(len(values))
        for cohort in self._cohorts:
            losses.append(np.zeros(len(cohort[0].label)))
            for chances, gradient in self._forward(cohort, values):
                losses[-1][: len(chances)] -= np.log(chances)
                slope -= gradient
        return np.concatenate(losses), slope

    def _forward(
        self, cohort: Sequence[ObservationColumns], values: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each step, yield each answer's chance, and the gradient of their summed logs."""
        alpha, noise, persistence, log_prior = self.unpack(values)
        classes = len(self._space.only)
        full_weight = likelihood.answer_weight(noise, 1.0, classes)
        weight_by_noise = -persistence * classes * (1 - noise) / (noise + classes * (1 - noise))
        # What the labels have added to the log weights, its slope in log alpha, and how many of
        # the learner's answers each hypothesis would not have given.
        state = np.zeros((3, len(cohort[0].label), *log_prior.shape))
        for step in cohort:
            state = state[:, : len(step.label)]
            taught, taught_slope, disagreed = state
            margins = self._space.margins(step.features)
            if step.answers:
                log_weights = log_prior + taught - persistence * full_weight * disagreed
                chances, by_weight, by_noise = _answer_slopes(
                    log_weights, margins, step.answer, noise
                )
                by_answers = -(by_weight * disagreed).sum()
                scalars = (
                    (by_weight * taught_slope).sum(),
                    by_noise + by_answers * weight_by_noise,
                    by_answers * full_weight,
                )
                yield chances, np.append(scalars, by_weight.sum(0))
                disagreed += likelihood.contradicted(margins, step.answer)
            if self._memory < 1:
                state[:, step.labelled] *= self._memory
            wrong = likelihood.contradicted(margins, self._space.only[step.label])
            wrong &= step.labelled[:, None, None]
            plain = likelihood.survival(margins, alpha)
            missed = step.difficulty[:, None]
            survival = missed + (1 - missed) * plain
            slope = -alpha * np.abs(margins) * (1 - missed) * plain * (1 - plain) / survival
            taught += wrong * np.log(survival)[:, None]
            taught_slope += wrong * slope[:, None]


def _answer_slopes(
    log_weights: Floats, margins: Floats, answer: Flags, noise: float
) -> tuple[Floats, Floats, float]:
    """Each answer's chance, and its log's slopes in the log weights and in the noise's logit."""
    posterior = normalise(log_weights)
    yes = likelihood.yes_chances(posterior, margins)
    clean = likelihood.class_chances(yes, 0.0)
    meant, lucky = (clean * answer).sum(1), answer.mean(1)
    chances = (1 - noise) * meant + noise * lucky
    by_logit = ((1 - noise) / chances)[:, None] * clean * (answer - meant[:, None])
    by_yes = by_logit[:, -yes.shape[1] :] / (yes * (1 - yes))
    says = likelihood.DOUBT + (1 - 2 * likelihood.DOUBT) * (margins > 0)
    by_weight = by_yes[..., None] * posterior * (says[:, None] - yes[..., None])
    return chances, by_weight, float(noise * (1 - noise) * ((lucky - meant) / chances).sum())


def _in_step(logs: Sequence[ObservationColumns]) -> Iterator[ObservationColumns]:
    """Transpose logs, given longest first: yield everyone's first step, then second, and so on."""
    lengths = np.array([len(log.label) for log in logs])
    starts = np.cumsum(lengths) - lengths
    columns = [np.concatenate(column) for column in zip(*logs, strict=True)]
    for position in range(lengths[0]):
        rows = starts[lengths > position] + position
        yield ObservationColumns(*(column[rows] for column in columns))
