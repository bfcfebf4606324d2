"""The word learner, and the exact posterior over it, by enumeration on a course file's values."""

from itertools import product

import numpy as np

from tutelage import TestTaken, WordAsked, WordTaught


def shares(course, image_id):
    (image,) = (image for image in course["images"] if image["id"] == image_id)
    return np.array([image["concepts"].get(name, 0) for name in course["concepts"]])


def likelihood(course, taught):
    found = shares(course, taught.image_id)
    return np.maximum(1 - found if taught.negative else found, 0.01)


def joint_bayes(course, history):
    """Each word's marginal, from the posterior over every way of giving all the words a meaning."""
    words = [word["id"] for word in course["words"]]
    rows = np.zeros((len(words), len(course["concepts"])))
    for meanings in product(range(rows.shape[1]), repeat=len(words)):
        chances = (likelihood(course, t)[meanings[words.index(t.word_id)]] for t in history)
        rows[range(len(words)), meanings] += np.prod(list(chances))
    return rows / rows.sum(1, keepdims=True)


def answer_chance(course, rows, interaction, noise):
    words = [word["id"] for word in course["words"]]
    if isinstance(interaction, WordAsked):
        row = rows[words.index(interaction.word_id)]
        fits = {i: row @ np.maximum(shares(course, i), 0.01) for i in interaction.image_ids}
        return (1 - noise) * fits[interaction.choice] / sum(fits.values()) + noise / 2
    chance = 1.0
    for response in interaction.responses:
        word, outcome = words.index(response.question_id), response.outcome
        name = outcome if isinstance(outcome, str) else course["words"][word]["means"]
        named = (1 - noise) * rows[word, course["concepts"].index(name)] + noise / rows.shape[1]
        chance *= 1 - named if outcome is False else named
    return chance


def posterior(course, cells, history, noise=0.05):
    """(weight, rho, beta, rows) for each cell (prior, rho, beta) and set of absorbed teaches."""
    words, states = [word["id"] for word in course["words"]], []
    teaches = sum(isinstance(interaction, WordTaught) for interaction in history)
    for (weight, rho, beta), bits in product(cells, product((0, 1), repeat=teaches)):
        rows = np.full((len(words), len(course["concepts"])), 1 / len(course["concepts"]))
        absorbed = iter(bits)
        for interaction in history:
            if isinstance(interaction, WordAsked | TestTaken):
                weight *= answer_chance(course, rows, interaction, noise)
                continue
            bit = next(absorbed)
            weight *= rho if bit else 1 - rho
            rows[words.index(interaction.word_id)] *= likelihood(course, interaction) ** (
                bit * beta
            )
            rows /= rows.sum(1, keepdims=True)
        states.append((weight, rho, beta, rows))
    total = sum(state[0] for state in states)
    return [(weight / total, *rest) for weight, *rest in states]


def mean_rows(states):
    return sum(weight * rows for weight, _, _, rows in states)


def uncertainty(states):
    mean = mean_rows(states)
    return sum(weight * ((rows - mean) ** 2).sum() for weight, _, _, rows in states)


def total_uncertainty(states):
    weights, *traits = np.array([state[:3] for state in states]).T
    return uncertainty(states) + sum(weights @ (t - weights @ t) ** 2 for t in traits)
