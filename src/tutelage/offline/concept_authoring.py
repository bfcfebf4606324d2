"""Making a concept course from a table, so that its author need write no hypotheses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from sklearn.decomposition import PCA

from tutelage.concepts.course import MAX_CLASSES, ConceptCourse, Hypothesis
from tutelage.concepts.defaults import ROBUST
from tutelage.concepts.fitting import crowd, hypotheses
from tutelage.concepts.geometry import standard_scale
from tutelage.concepts.kind import ConceptsKind
from tutelage.concepts.parameters import examples_digest, rules_digest
from tutelage.core.arrays import Floats
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few
from tutelage.formats.examples.table import CrowdTable, ExampleTable

_MAX_DIMENSIONS = 64
_DIGITS = 5


class Recipe(Struct, frozen=True, kw_only=True):
    """What the author chooses. None leaves a choice to the data.

    Attributes:
        dimensions: The most features that an example may have.
        hold_back: The share of each class to keep for tests.
    """

    id: str
    hypotheses: int | None = None
    dimensions: int | None = None
    hold_back: float = 0.0
    seed: int = 0


def from_examples(table: ExampleTable, recipe: Recipe) -> ConceptCourse:
    """Features beyond the limit are reduced to principal components.

    Features with no names, such as those components, keep their relative sizes. The hypotheses are
    marked as generated, so the course gets the robust teacher until its author edits them.
    """
    examples = _holding_back(table.examples, recipe)
    features = table.features
    names: Sequence[str] | None = table.feature_names
    if (features == features[0]).all() and len(features) > 1:
        raise InvalidArgument("every example has the same features")
    if features.shape[1] > (limit := recipe.dimensions or _MAX_DIMENSIONS):
        taught = np.array([not example.get("held_back") for example in examples])
        _draft(recipe, examples, np.zeros((len(examples), 1)))  # its errors are the clearer
        centre, scale = standard_scale(features[taught], names, each=names is not None)
        points = (features - centre) / scale
        components = PCA(min(limit, taught.sum()), random_state=recipe.seed).fit(points[taught])
        features, names = _rounded(components.transform(points)), None
    course = _draft(recipe, examples, features, feature_names=names, standardise=names is not None)
    course = _finished(course, hypotheses.generate(course, recipe.hypotheses, recipe.seed))
    return course.model_copy(update={"generated": rules_digest(course) + examples_digest(course)})


def from_crowd(table: CrowdTable, recipe: Recipe) -> ConceptCourse:
    """The hypotheses are the right rules, then the annotators' own. Their ids are not kept.

    They could not be generated again, so they count as listed, and the course names its teacher.
    """
    examples = _holding_back(table.examples, recipe)
    classes = _draft(recipe, examples, np.zeros((len(examples), 1))).classes
    annotators, ids, labels = zip(*table.votes, strict=True)
    if strays := sorted(set(labels) - set(classes)):
        raise InvalidArgument(
            f"annotators gave the label {first_few(strays)}, but it is no example's class; "
            f"the classes are {first_few(classes)}, so correct or remove those rows"
        )
    votes = crowd.Votes(*map(_indices, (annotators, ids, labels)))
    rank = recipe.dimensions or len(classes)
    everything, rules = crowd.factorise(votes, len(classes), rank, recipe.seed)
    rows = dict(zip(ids, votes.example, strict=True))
    features = _rounded(everything[[rows[e["id"]] for e in examples]])
    teacher = {"name": ROBUST, "skip_exceptions": True}
    course = _draft(recipe, examples, features, standardise=False, teacher=teacher)

    right = hypotheses.generate(course, wanted=1)
    wanted = recipe.hypotheses or hypotheses.default_count(len(classes), len(examples))
    taught = np.array([example.features for example in course.taught])
    theirs = (
        hypotheses.standardised(rule, taught) for rule in rules[: max(wanted - len(right), 0)]
    )
    return _finished(course, (*right, *theirs))


def _indices(names: Sequence[str]) -> Any:
    """Each name's place among them all, sorted."""
    index = {name: position for position, name in enumerate(sorted(set(names)))}
    return np.array([index[name] for name in names])


def _holding_back(examples: list[dict[str, Any]], recipe: Recipe) -> list[dict[str, Any]]:
    rng = np.random.default_rng(recipe.seed)
    labels = _indices([example["label"] for example in examples])
    held: set[int] = set()
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        wanted = max(1, round(recipe.hold_back * len(members))) if recipe.hold_back else 0
        held.update(members[: min(wanted, len(members) - 1)])
    return [e | {"held_back": True} if row in held else e for row, e in enumerate(examples)]


def _rounded(features: Floats) -> Floats:
    return features.round(_DIGITS)


def _draft(
    recipe: Recipe, examples: list[dict[str, Any]], features: Floats, **more: object
) -> ConceptCourse:
    classes = sorted({example["label"] for example in examples})
    if len(classes) > MAX_CLASSES:
        raise InvalidArgument(
            f"there are {len(classes):,} different labels, such as {first_few(classes[:3])}, and "
            f"the limit is {MAX_CLASSES}; is that the right column?"
        )
    pairs = zip(examples, features.tolist(), strict=True)
    return ConceptsKind().parse(
        {
            "id": recipe.id,
            "kind": "concepts",
            "classes": classes,
            "balanced": True,
            "teacher": {"skip_exceptions": True},
            "examples": [example | {"features": row} for example, row in pairs],
            **more,
        }
    )


def _finished(course: ConceptCourse, found: tuple[Hypothesis, ...]) -> ConceptCourse:
    """Checked again, since the hypotheses count towards its size."""
    return ConceptsKind().parse({**dict(course), "hypotheses": found})
