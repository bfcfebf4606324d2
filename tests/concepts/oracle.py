"""The published formulas, one number at a time, on a course file's plain values."""

import math
from itertools import combinations
from statistics import mean


def margin(hypothesis, example):
    pairs = zip(hypothesis["weights"], example["features"], strict=True)
    return sum(w * x for w, x in pairs) + hypothesis.get("bias", 0)


def asked(course):
    return course["classes"][1:] if len(course["classes"]) == 2 else course["classes"]


def taught(course):
    return [example for example in course["examples"] if not example.get("held_back")]


def is_wrong(hypothesis, example, name):
    return (margin(hypothesis, example) > 0) != (example["label"] == name)


def error(course, hypothesis, name):
    if course.get("balanced"):
        classes = [[x for x in taught(course) if x["label"] == c] for c in course["classes"]]
        return mean(mean(is_wrong(hypothesis, x, name) for x in some) for some in classes)
    return sum(is_wrong(hypothesis, x, name) for x in taught(course)) / len(taught(course))


def prior(course, hypothesis):
    return hypothesis.get("prior", 1 / len(course["hypotheses"]))


def weight(course, hypothesis, shown, name):
    """Q(h | S)."""
    kept = 1.0
    for example in shown:
        kept **= course.get("memory", 1)
        if is_wrong(hypothesis, example, name):
            exponent = min(course.get("alpha", 2) * abs(margin(hypothesis, example)), 700)
            missed = example.get("difficulty", 0)
            kept *= missed + (1 - missed) / (1 + math.exp(exponent))
    return prior(course, hypothesis) * kept


def objective(course, shown):
    """F(S)."""
    return sum(
        (prior(course, h) - weight(course, h, shown, name)) * error(course, h, name)
        for name in asked(course)
        for h in course["hypotheses"]
    )


def expected_error(course, shown):
    def of(name):
        weights = [weight(course, h, shown, name) for h in course["hypotheses"]]
        errors = [error(course, h, name) for h in course["hypotheses"]]
        return sum(w * e for w, e in zip(weights, errors, strict=True)) / sum(weights)

    total = sum(map(of, asked(course)))
    return total if len(asked(course)) == 1 else 1 - math.exp(-total / 2)


def shortest(course, examples, epsilon):
    """The fewest examples that bring the expected error to epsilon, or None."""
    for size in range(len(examples) + 1):
        if any(expected_error(course, some) <= epsilon for some in combinations(examples, size)):
            return size
    return None
