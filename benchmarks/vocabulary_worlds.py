"""Vocabulary courses to measure on. The tests use them too."""

from typing import Any

import numpy as np


def reference_world(
    seed: int, words: int = 10, concepts: int = 12, images: int = 50, **settings: object
) -> dict[str, Any]:
    """Each image has a main concept and two distractors, and every concept is some image's main."""
    rng = np.random.default_rng(seed)
    pictures = []
    for number in range(images):
        main = number if number < concepts else rng.integers(concepts)
        others = (main + 1 + rng.choice(concepts - 1, 2, replace=False)) % concepts
        mass = rng.uniform(0.35, 0.7)
        shares = dict(
            zip((main, *others), (mass, *(1 - mass) * rng.dirichlet((1, 1))), strict=True)
        )
        if concepts == 12:  # the reference world's own floor, which suits no other size
            shares = {n: 0.88 * shares.get(n, 0) + 0.01 for n in range(concepts)}
        pictures.append({f"c{n}": float(share) for n, share in shares.items()})
    return {
        "id": f"world-{seed}",
        "kind": "vocabulary",
        "concepts": [f"c{n}" for n in range(concepts)],
        "words": [{"id": f"w{n}", "means": f"c{n}"} for n in range(words)],
        "images": [{"id": f"i{n}", "concepts": shares} for n, shares in enumerate(pictures)],
        **settings,
    }


def plain_cards(words: int, **settings: object) -> dict[str, Any]:
    """Each word has one image, which shows its meaning and nothing else."""
    return {
        "id": f"cards-{words}",
        "kind": "vocabulary",
        "concepts": [f"c{n}" for n in range(words)],
        "words": [{"id": f"w{n}", "means": f"c{n}"} for n in range(words)],
        "images": [{"id": f"i{n}", "concepts": {f"c{n}": 1}} for n in range(words)],
        **settings,
    }
