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
from tutelage.formats.examples.labelled import CrowdTable, ExampleTable

_MAX_DIMENSIONS = 64
_DIGITS = 5


class AuthoringOptions(Struct, frozen=True, kw_only=True):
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


def from_examples(table: ExampleTable, options: AuthoringOptions) -> ConceptCourse:
    """Make a course from examples with features.

    Too many features are reduced to principal components.
    Features with no names, such as those components, keep their relative sizes. The hypotheses are
    marked as generated, so the course gets the robust teacher until its author edits them.
    """
    examples = _mark_held_back(table.examples, options)
    features = table.features
    names: Sequence[str] | None = table.feature_names
    if (features == features[0]).all() and len(features) > 1:
        raise InvalidArgument("every example has the same features")
    if features.shape[1] > (limit := options.dimensions or _MAX_DIMENSIONS):
        taught = np.array([not example.get("held_back") for example in examples])
        _draft(options, examples, np.zeros((len(examples), 1)))  # to fail before PCA does
        centre, scale = standard_scale(features[taught], names, each=names is not None)
        points = (features - centre) / scale
        components = PCA(min(limit, taught.sum()), random_state=options.seed).fit(points[taught])
        features, names = _rounded(components.transform(points)), None
    course = _draft(options, examples, features, feature_names=names, standardise=names is not None)
    course = _with_hypotheses(course, hypotheses.generate(course, options.hypotheses, options.seed))
    return course.model_copy(update={"generated": rules_digest(course) + examples_digest(course)})


def from_crowd(table: CrowdTable, options: AuthoringOptions) -> ConceptCourse:
    """Make a course from a crowd's labels. The annotators' ids are not kept.

    The hypotheses are the correct rules, then each annotator's own. They cannot be generated again
    from the course, so they are not marked as generated, and the course names its teacher.
    """
    examples = _mark_held_back(table.examples, options)
    classes = _draft(options, examples, np.zeros((len(examples), 1))).classes
    annotators, ids, labels = zip(*table.votes, strict=True)
    if strays := sorted(set(labels) - set(classes)):
        raise InvalidArgument(
            f"annotators gave the label {first_few(strays)}, but it is no example's class; "
            f"the classes are {first_few(classes)}, so correct or remove those rows"
        )
    votes = crowd.Votes(*map(_indices, (annotators, ids, labels)))
    rank = options.dimensions or len(classes)
    everything, rules = crowd.factorise(votes, len(classes), rank, options.seed)
    rows = dict(zip(ids, votes.example, strict=True))
    features = _rounded(everything[[rows[e["id"]] for e in examples]])
    teacher = {"name": ROBUST, "skip_exceptions": True}
    course = _draft(options, examples, features, standardise=False, teacher=teacher)

    right = hypotheses.generate(course, wanted=1)
    wanted = options.hypotheses or hypotheses.default_count(len(classes), len(examples))
    taught = np.array([example.features for example in course.taught])
    theirs = (
        hypotheses.standardised(rule, taught) for rule in rules[: max(wanted - len(right), 0)]
    )
    return _with_hypotheses(course, (*right, *theirs))


def _indices(names: Sequence[str]) -> Any:
    """Each name's place among them all, sorted."""
    index = {name: position for position, name in enumerate(sorted(set(names)))}
    return np.array([index[name] for name in names])


def _mark_held_back(
    examples: list[dict[str, Any]], options: AuthoringOptions
) -> list[dict[str, Any]]:
    rng = np.random.default_rng(options.seed)
    labels = _indices([example["label"] for example in examples])
    held: set[int] = set()
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        wanted = max(1, round(options.hold_back * len(members))) if options.hold_back else 0
        held.update(members[: min(wanted, len(members) - 1)])
    return [e | {"held_back": True} if row in held else e for row, e in enumerate(examples)]


def _rounded(features: Floats) -> Floats:
    return features.round(_DIGITS)


def _draft(
    options: AuthoringOptions, examples: list[dict[str, Any]], features: Floats, **more: object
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
            "id": options.id,
            "kind": "concepts",
            "classes": classes,
            "balanced": True,
            "teacher": {"skip_exceptions": True},
            "examples": [example | {"features": row} for example, row in pairs],
            **more,
        }
    )


def _with_hypotheses(course: ConceptCourse, found: tuple[Hypothesis, ...]) -> ConceptCourse:
    """Add the hypotheses and validate again, since they count towards the size limit."""
    return ConceptsKind().parse({**dict(course), "hypotheses": found})
