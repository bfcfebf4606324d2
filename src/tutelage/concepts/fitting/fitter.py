"""Estimating alpha, answer noise, persistence, the prior and the mixture from logged answers.

The fit minimises the answers' log loss, under a pull towards the course file's values. A prior left
free would mimic other values of alpha, so it starts as declared, and is loosened in stages only
while that clearly helps on learners who were set aside. The mixture's shares are then fitted by
expectation-maximisation.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import islice

import numpy as np
from msgspec.structs import replace
from scipy.optimize import Bounds, minimize
from scipy.special import logit

from tutelage.concepts import defaults
from tutelage.concepts.course import ConceptCourse
from tutelage.concepts.fitting.loss import SCALARS, Loss, ObservationColumns
from tutelage.concepts.models.mixture import DECLARED_SHARES, MixtureModel
from tutelage.concepts.models.observations import observe
from tutelage.concepts.parameters import Parameters, hypotheses_digest
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Floats, normalise
from tutelage.core.callbacks import OnProgress
from tutelage.core.events import Event
from tutelage.core.protocols import Fit, Fitter
from tutelage.core.randomness import RandomStream

_MAX_STEPS = 1000  # of each learner's log
_MAX_CELLS = 20_000_000  # steps times weights: it bounds the time that a fit takes
_MIN_LEARNERS = 40  # however many cells they take
_EVALUATIONS = 60
_TOLERANCE = 0.005  # nats of the whole loss
_PRIOR_SPREADS = (0.5, 2.0, 6.0)  # how far a log prior may be expected to be from the declared one
_SCALAR_SPREAD = 3.0
_SET_ASIDE = 4  # one learner in this many
_CLEARLY = 2  # standard errors
_ALPHA_RANGE = 1e-3, 1e3
_NOISE_RANGE = 1e-4, 0.99
_MIXTURE_STEPS = 20_000  # of all the logs together
_MIXTURE_PRIOR = 10  # the declared shares count as this many learners
_MIXTURE_ROUNDS = 100


class HypothesisFitter(Fitter[list[ObservationColumns]]):
    """The `Fitter` of concept courses. It does not fit `memory`, which stays as declared."""

    def __init__(self, course: ConceptCourse) -> None:
        self._space = HypothesisSpace(course)
        self._declared = Parameters.declared(course)
        self.start = np.zeros(SCALARS + self._space.declared_prior.size)
        alpha, noise = np.clip(course.alpha, *_ALPHA_RANGE), np.clip(course.noise, *_NOISE_RANGE)
        self.start[:SCALARS] = np.log(alpha), logit(noise), course.persistence

    def collect(self, histories: Iterable[Sequence[Event]]) -> list[ObservationColumns]:
        logs = []
        for events in histories:
            found = (seen for event in events for seen in observe(self._space, event.interaction))
            steps = list(islice(found, _MAX_STEPS))
            while steps and steps[-1].answer is None:
                steps.pop()
            if steps:
                logs.append(ObservationColumns.of(steps, len(self._space.only)))
        return logs

    def loss(self, logs: Sequence[ObservationColumns]) -> Loss:
        return Loss(self._space, self._declared.memory, logs)

    def fit(self, data: list[ObservationColumns], seed: int, on_progress: OnProgress) -> Fit:
        shuffled = [data[i] for i in np.random.default_rng(seed).permutation(len(data))]
        cells = np.cumsum([len(log.label) for log in shuffled]) * self._space.declared_prior.size
        sample = shuffled[: max(_MIN_LEARNERS, int((cells <= _MAX_CELLS).sum()))]
        spread, values = self._choose_spread(sample, on_progress)
        loss = self.loss(sample)
        alpha, noise, persistence, log_prior = loss.unpack(self._minimise(loss, values, spread))
        fitted = replace(
            self._declared,
            alpha=alpha,
            noise=noise,
            persistence=persistence,
            prior=normalise(log_prior).tolist() if spread else [],
            prior_of=hypotheses_digest(self._space.course) if spread else "",
            answers=sum(log.answers for log in sample),
        )
        if defaults.teaching(self._space.course).stop == "answers":
            fitted = replace(fitted, shares=self._shares(fitted, sample).tolist())
        warnings = []
        if len(sample) < len(data):
            warnings.append(f"fitted on a random {len(sample):,} of {len(data):,} learners")
        if noise > 0.5 and not fitted.shares:
            warnings.append(f"{noise:.0%} of answers look random; the hypotheses may not be theirs")
        return Fit(fitted.to_model(), tuple(warnings))

    def _shares(self, parameters: Parameters, logs: Sequence[ObservationColumns]) -> Floats:
        """How common each of the mixture's learners is among these."""
        model = MixtureModel(self._space, parameters, defaults.teaching(self._space.course))
        steps = np.cumsum([len(log.label) for log in logs])
        support = np.array(
            [
                reduce(model.after, log.observations(), model.initial(RandomStream("", 0))).support
                for log in logs[: int((steps <= _MIXTURE_STEPS).sum())]
            ]
        )
        shares = declared = DECLARED_SHARES.ravel()
        for _ in range(_MIXTURE_ROUNDS):
            counts = normalise(np.log(shares) + support).sum(0) + _MIXTURE_PRIOR * declared
            shares = counts / counts.sum()
        return shares.reshape(DECLARED_SHARES.shape)

    def _choose_spread(
        self, logs: Sequence[ObservationColumns], on_progress: OnProgress
    ) -> tuple[float, Floats]:
        """Choose by validation how far the prior may move, and return that with its fit."""
        aside = len(logs) // _SET_ASIDE
        if aside < 2:
            return 0.0, self.start
        judge, training = self.loss(logs[:aside]), self.loss(logs[aside:])
        chosen = 0.0, self._minimise(training, self.start, 0.0)
        for stage, spread in enumerate(_PRIOR_SPREADS, 1):
            on_progress(stage / (len(_PRIOR_SPREADS) + 2))
            values = self._minimise(training, chosen[1], spread)
            gains = judge(chosen[1])[0] - judge(values)[0]
            if gains.mean() <= _CLEARLY * gains.std(ddof=1) / np.sqrt(aside):
                break
            chosen = spread, values
        return chosen

    def _minimise(self, loss: Loss, values: Floats, spread: float) -> Floats:
        """Minimise the penalised loss from `values`. A `spread` of 0 keeps the declared prior."""
        shifts = len(values) - SCALARS
        spreads = np.repeat([_SCALAR_SPREAD, spread], [SCALARS, shifts])
        pulls = 1 / np.where(spreads, spreads, 1) ** 2
        # In these units a step of 1 matters about as much in any direction.
        units = np.array([0.2, 0.2, 0.02, *[spread] * shifts])

        def penalised(steps: Floats) -> tuple[float, Floats]:
            point = values + units * steps
            losses, slope = loss(point)
            drift = point - self.start
            return losses.sum() + pulls @ drift**2 / 2, units * (slope + pulls * drift)

        limits = np.array([np.log(_ALPHA_RANGE), logit(_NOISE_RANGE), (0, 1)]).T
        scalar_limits = (limits - values[:SCALARS]) / units[:SCALARS]
        low, high = np.hstack([scalar_limits, np.repeat([[-np.inf], [np.inf]], shifts, 1)])
        origin = np.zeros(len(values))
        options = {"maxfun": _EVALUATIONS, "ftol": _TOLERANCE / max(penalised(origin)[0], 1)}
        best = minimize(
            penalised,
            origin,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(low, high),
            options=options,
        )
        result: Floats = values + units * best.x
        result[:SCALARS] = result[:SCALARS].clip(*limits)  # against rounding
        return result
