"""Generating hypotheses: the right rule for each class, and the mistakes that people make."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, zip_longest
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from tutelage.concepts.course import MAX_PAIRS, ConceptCourse, Hypothesis
from tutelage.concepts.geometry import standard_scale
from tutelage.core.arrays import Flags, Floats, Indices

_DIGITS = 6
_TRIES_FOR_EACH = 5  # a small table has few ways to be labelled, so the search must end
_MAX_SUBSET = 64
_RIDGE = 0.1
_LOOSENESS = (1.0, 1e2, 1e4, 1e6)
_NAME_WIDTH = 80


class Rule(NamedTuple):
    """A hyperplane, and what a person who held it would be doing."""

    name: str
    weights: Floats
    bias: float


def default_count(classes: int, examples: int) -> int:
    return min(96 if classes == 2 else 32 * (classes + 1), 1000, MAX_PAIRS // examples)


def generate(
    course: ConceptCourse, wanted: int | None = None, seed: int = 0
) -> tuple[Hypothesis, ...]:
    """Hypotheses that each label the taught examples differently, the right ones first."""
    taught = sorted(course.taught, key=lambda example: (example.features, example.label))
    features = np.array([example.features for example in taught])
    labels = np.array([course.classes.index(example.label) for example in taught])
    centre, scale = standard_scale(features, course.feature_names, course.standardise)
    points = (features - centre) / scale
    names = course.feature_names or [f"feature {n + 1}" for n in range(len(centre))]
    rng = np.random.default_rng(seed)
    asked = [1] if len(course.classes) == 2 else range(len(course.classes))
    learners = [_Mistakes(points, labels, label, course.classes, names, rng) for label in asked]

    active = sum(not example.retired for example in course.examples)
    wanted = max(wanted or default_count(len(course.classes), active), len(asked))
    kept: dict[bytes, Rule] = {}
    for rule in islice(_in_turn([one.rules() for one in learners]), wanted * _TRIES_FOR_EACH):
        weights = rule.weights / scale
        labelling = np.packbits(points @ rule.weights + rule.bias > 0).tobytes()
        kept.setdefault(labelling, Rule(rule.name, weights, rule.bias - float(weights @ centre)))
        if len(kept) == wanted:
            break
    return tuple(standardised(rule, features) for rule in kept.values())


def standardised(rule: Rule, features: Floats) -> Hypothesis:
    """Scale a rule's margins to a standard deviation of 1, so that one alpha suits every rule."""
    spread = float((features @ rule.weights).std()) or 1.0
    weights = tuple(float(f"{weight / spread:.{_DIGITS}g}") for weight in rule.weights)
    # Features far from 0 magnify that rounding, so the bias makes up for it.
    bias = rule.bias / spread + (rule.weights / spread - weights) @ features.mean(0)
    return Hypothesis(weights=weights, bias=round(float(bias), _DIGITS), name=rule.name)


def best_rule(name: str, points: Floats, members: Flags) -> Rule:
    """Return the most regularised logistic fit that makes no error, or else the first tried."""
    fitter = LogisticRegression(solver="newton-cg", tol=1e-6, max_iter=500, warm_start=True)
    rules = []
    for looseness in _LOOSENESS:
        fitter.set_params(C=looseness).fit(points, members)
        rules.append(Rule(name, fitter.coef_[0].copy(), float(fitter.intercept_[0])))
        if fitter.score(points, members) == 1:
            return rules[-1]
    return rules[0]


def _in_turn(sources: Sequence[Iterator[Rule]]) -> Iterator[Rule]:
    return filter(None, chain.from_iterable(zip_longest(*sources)))


class _Mistakes:
    """The ways to get one class wrong, over standardised features."""

    def __init__(
        self,
        points: Floats,
        labels: Indices,
        label: int,
        classes: Sequence[str],
        features: Sequence[str],
        rng: np.random.Generator,
    ) -> None:
        self._points = points
        self._labels = labels
        self._members: Flags = labels == label
        self._classes = [name[:_NAME_WIDTH] for name in classes]
        self._features = [name[:_NAME_WIDTH] for name in features]
        self._label = label
        self._rng = rng
        self._target = best_rule("the right rule", points, self._members)

    def rules(self) -> Iterator[Rule]:
        kinds = [self._one_feature, self._ignoring, self._some_features, self._few_examples]
        kinds += [self._shifted, self._confusing, self._guessing]
        prefix = f"{self._classes[self._label]}: " if len(self._classes) > 2 else ""
        for rule in chain([self._target], _in_turn([kind() for kind in kinds])):
            yield rule._replace(name=prefix + rule.name)

    def _between(self, name: str, weights: Floats, members: Flags | None = None) -> Rule:
        """The rule that says yes to as many examples as it should, along this direction."""
        share = (self._members if members is None else members).mean()
        return Rule(name, weights, -float(np.quantile(self._points @ weights, 1 - share)))

    def _contrast(self, members: Flags) -> Floats:
        result: Floats = self._points[members].mean(0) - self._points[~members].mean(0)
        return result

    def _one_feature(self) -> Iterator[Rule]:
        contrast = self._contrast(self._members)
        for feature in np.argsort(-np.abs(contrast), kind="stable"):
            weights = np.where(np.arange(len(contrast)) == feature, contrast, 0)
            yield self._between(f"looks only at {self._features[feature]}", weights)

    def _ignoring(self) -> Iterator[Rule]:
        right = self._target.weights
        for feature in np.argsort(-np.abs(right), kind="stable"):
            weights = np.where(np.arange(len(right)) == feature, 0, right)
            yield self._between(f"ignores {self._features[feature]}", weights)

    def _some_features(self) -> Iterator[Rule]:
        contrast = self._contrast(self._members)
        most = min(len(contrast) // 2, _MAX_SUBSET)
        while most >= 2:
            some = self._rng.choice(len(contrast), self._rng.integers(2, most + 1), replace=False)
            part = self._points[:, some]
            weights = np.zeros(len(contrast))
            covariance = part.T @ part / len(part) + _RIDGE * np.eye(len(some))
            weights[some] = np.linalg.solve(covariance, contrast[some])
            yield self._between(f"looks at only {len(some)} features", weights)

    def _few_examples(self) -> Iterator[Rule]:
        sides = np.flatnonzero(self._members), np.flatnonzero(~self._members)
        for size in count():
            yes, no = (self._points[self._rng.choice(s, 1 + size % 3)].mean(0) for s in sides)
            yield Rule("goes by a few examples", yes - no, float((no - yes) @ (yes + no)) / 2)

    def _shifted(self) -> Iterator[Rule]:
        _, weights, bias = self._target
        spread = (self._points @ weights).std()
        while True:
            shift = self._rng.normal(0, spread)
            extent = "readily" if shift > 0 else "rarely"
            yield Rule(f"says {self._classes[self._label]} too {extent}", weights, bias + shift)

    def _confusing(self) -> Iterator[Rule]:
        for other in self._rng.permutation(len(self._classes)):
            both = self._members | (self._labels == other)
            if other != self._label and not both.all():
                yield self._between(f"takes in {self._classes[other]}", self._contrast(both), both)

    def _guessing(self) -> Iterator[Rule]:
        while True:
            weights = self._rng.normal(size=len(self._features))
            yield self._between("follows an unrelated rule", weights)
