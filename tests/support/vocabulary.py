"""Small vocabulary courses for tests."""

from itertools import count

from benchmarks.vocabulary_worlds import plain_cards, reference_world
from tutelage import Response, TestTaken

_numbers = count()


def animals(**settings):
    return {
        "id": f"animals-{next(_numbers)}",
        "kind": "vocabulary",
        "concepts": ["dog", "cat", "grass"],
        "words": [{"id": "perro", "means": "dog"}, {"id": "gato", "means": "cat"}],
        "images": [
            {"id": "park", "concepts": {"dog": 0.6, "grass": 0.4}},
            {"id": "sofa", "concepts": {"cat": 0.8, "dog": 0.2}},
            {"id": "lawn", "concepts": {"grass": 0.9, "cat": 0.1}},
        ],
        **settings,
    }


def material(seed=0, **settings):
    return reference_world(seed, **settings) | {"id": f"world-{next(_numbers)}"}


def cards(words, **settings):
    return plain_cards(words, **settings) | {"id": f"cards-{next(_numbers)}"}


def answers(**outcomes):
    return TestTaken(tuple(Response(*pair) for pair in outcomes.items()))
