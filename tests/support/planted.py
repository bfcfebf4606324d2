"""Logs of simulated learners, with something planted in them for a fit to find."""

import math

import numpy as np
import polars as pl

BASE = {"init": 0.35, "learn": 0.08, "guess": 0.2, "slip": 0.12}
DAY = 86_400
COLUMNS = ("learner", "item", "skill", "correct", "time")


def shift(chance, log_odds):
    return 1 / (1 + (1 - chance) / chance * math.exp(-log_odds))


def frame(rows):
    return pl.DataFrame(rows, COLUMNS[: len(rows[0])], orient="row")


def practice(truth, learners, *, authored=None, own=None, abilities=None, rounds=1, seed=0):
    """Each learner meets every item `rounds` times, in a random order.

    `truth` and `authored` give each item's real skill and the one in the log, and `own` any
    parameters of its own.
    """
    rng, rows = np.random.default_rng(seed), []
    for number in range(learners):
        ability = 0.0 if abilities is None else abilities[number]
        known = {skill: rng.random() < BASE["init"] for skill in dict.fromkeys(truth.values())}
        for item in rng.permutation(list(truth) * rounds).tolist():
            skill, values = truth[item], BASE | (own or {}).get(item, {})
            chance = shift(1 - values["slip"] if known[skill] else values["guess"], ability)
            rows.append((f"s{number}", item, (authored or truth)[item], rng.random() < chance))
            known[skill] |= rng.random() < values["learn"]
    return frame(rows)


def forgetful(learners, half_life, growth, seed=0):
    """Twelve answers each on one skill, minutes to weeks apart."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(learners):
        known, now, successes = rng.random() < 0.4, 1.7e9, 0.0
        for turn in range(12):
            days = float(rng.choice([0.002, 1, 4, 15])) * (turn > 0)
            now += days * DAY
            known &= rng.random() < 0.5 ** (days / (half_life * growth**successes))
            right = rng.random() < (0.95 if known else 0.15)
            rows.append((f"s{number}", "q", "s", right, round(now)))
            successes += right * min(days, 1)
            known |= rng.random() < 0.4
    return frame(rows)


def gated(requires, learners, answers, in_turn=False, slowed=0.0, seed=0):
    """A skill is known at first, or learned, only `slowed` times as often without all it needs."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(learners):
        known = {}

        def pace(skill, known=known):
            return 1.0 if all(known[needed] for needed in requires[skill]) else slowed

        for skill in requires:
            known[skill] = rng.random() < 0.55 * pace(skill)
        order = [skill for skill in requires for _ in range(answers)]
        for skill in order if in_turn else rng.permutation(order).tolist():
            rows.append((f"s{number}", skill, skill, rng.random() < (0.9 if known[skill] else 0.2)))
            known[skill] |= rng.random() < 0.1 * pace(skill)
    return frame(rows)
