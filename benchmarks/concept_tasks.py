"""Concept courses to measure on. The tests use them too."""

import numpy as np
from sklearn import datasets

from benchmarks.courses import Values
from tutelage.formats.examples.labelled import ExampleTable
from tutelage.offline import concept_authoring


def reference_task(
    seed: int,
    examples: int = 100,
    hypotheses: int = 96,
    held_back: int = 0,
    dimensions: int = 2,
    **settings: object,
) -> Values:
    """Standard normal points, and unit-normal hyperplanes in 8 clusters. One labels the points."""
    rng = np.random.default_rng(seed)
    while True:
        centres = rng.normal(size=(8, dimensions))
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        spread = rng.normal(0, 0.3 / np.sqrt(dimensions), (hypotheses, dimensions))
        weights = centres[np.arange(hypotheses) % 8] + spread
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        biases = rng.normal(0, 0.2, hypotheses)
        points = rng.normal(size=(examples + held_back, dimensions))
        target = rng.integers(hypotheses)
        second = points @ weights[target] + biases[target] > 0
        if 0 < second[:examples].sum() < examples:
            break
    return {
        "id": f"reference-{seed}",
        "kind": "concepts",
        "classes": ["no", "yes"],
        "examples": [
            {
                "id": f"x{n}",
                "features": x,
                "label": "yes" if y else "no",
                "held_back": n >= examples,
            }
            for n, (x, y) in enumerate(zip(points.tolist(), second, strict=True))
        ],
        "hypotheses": [
            {"weights": w, "bias": b}
            for w, b in zip(weights.tolist(), biases.tolist(), strict=True)
        ],
        **settings,
    }


def real_course(name: str, seed: int = 0) -> Values:
    """One of scikit-learn's data sets, as `course create --hold-back 0.3` would make it."""
    data = getattr(datasets, f"load_{name}")()
    examples = [{"id": f"x{n}", "label": str(label)} for n, label in enumerate(data.target)]
    table = ExampleTable(examples, data.data, list(data.feature_names), [])
    recipe = concept_authoring.AuthoringOptions(id=name, hold_back=0.3, seed=seed)
    return concept_authoring.from_examples(table, recipe).model_dump()
