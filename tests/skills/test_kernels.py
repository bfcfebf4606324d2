import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from tests.skills import oracle
from tutelage.native.simd import SIMD_WIDTH
from tutelage.skills.fitting.kernels import em
from tutelage.skills.fitting.kernels.prefix_tree import FIRST, prefix_tree

SEQUENCES = st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=5), min_size=1, max_size=8)
THETA = np.random.default_rng(0).uniform(0.05, 0.45, (5, SIMD_WIDTH))
PRIOR = np.array([0.3, 0.15, 0.2, 0.1, 0.02])
BOX = np.array([[1e-4, 1 - 1e-4]] * 5)


def marked(sequences):
    return np.array([step + FIRST * (i == 0) for s in sequences for i, step in enumerate(s)], "u1")


def log_prior(theta):
    return em.PRIOR_WEIGHT * (PRIOR @ np.log(theta) + (1 - PRIOR) @ np.log(1 - theta))


def improve(sequences, theta):
    tree, counts = prefix_tree(marked(sequences), 99)
    steps = np.bincount(np.concatenate(sequences), minlength=5)
    weights, work = (
        np.outer(counts, np.ones(SIMD_WIDTH)),
        np.zeros((2 * len(tree.parent), SIMD_WIDTH)),
    )
    return em.improve(tree, weights, np.append(steps, float(len(sequences))), theta, PRIOR, work)


@given(SEQUENCES, st.integers(1, 6))
def test_the_tree_has_one_node_for_each_distinct_prefix(sequences, limit):
    (parent, step, groups), counts = prefix_tree(marked(sequences), limit)
    prefixes = [()]
    for node in range(1, len(parent)):
        prefixes.append((*prefixes[parent[node]], step[node]))
    assert sorted(prefixes) == sorted({tuple(s[:n]) for s in sequences for n in range(limit + 1)})
    through = [sum(tuple(s[: len(p)]) == p for s in sequences) for p in prefixes[1:]]
    assert np.repeat(counts, np.diff(groups)).tolist() == through


@given(SEQUENCES, st.integers(0, SIMD_WIDTH - 1))
def test_a_step_of_em_equals_enumerating_every_hidden_path(sequences, start):
    theta = THETA[:, start]
    parameters = dict(zip(oracle.NAMES, theta, strict=True))
    paths = [oracle.enumerate_paths(parameters, sequence) for sequence in sequences]
    successes, trials = (np.sum([path[at] for path in paths], axis=0) for at in (1, 2))
    # The kernel also counts the unseen transition after a last step, which goes as expected.
    for sequence in (s for s in sequences if s[-1] in (0, 1, oracle.INSTRUCTED)):
        longer = oracle.enumerate_paths(parameters, [*sequence, oracle.INSTRUCTED])
        _, plain_successes, plain_trials = oracle.enumerate_paths(parameters, sequence)
        successes += np.subtract(longer[1], plain_successes)
        trials += np.subtract(longer[2], plain_trials)

    score, goal = improve(sequences, THETA)
    assert score[start] == pytest.approx(sum(np.log(path[0]) for path in paths) + log_prior(theta))
    expected = (successes + em.PRIOR_WEIGHT * PRIOR) / (trials + em.PRIOR_WEIGHT)
    assert goal[:, start] == pytest.approx(expected, abs=1e-9)


def test_em_reaches_the_top_that_a_general_optimiser_finds_even_through_the_cap():
    rng = np.random.default_rng(1)
    truth = {"init": 0.3, "learn": 0.2, "guess": 0.15, "slip": 0.05, "forget": 0.0}
    sequences = [[int(right) for right in oracle.simulate(truth, 30, rng)] for _ in range(40)]

    def loss(free):
        parameters = dict(zip(oracle.NAMES, free, strict=False))
        total = sum(oracle.log_likelihood(parameters, sequence) for sequence in sequences)
        return -total - em.PRIOR_WEIGHT * (
            PRIOR[:4] @ np.log(free) + (1 - PRIOR[:4]) @ np.log(1 - free)
        )

    best = minimize(loss, PRIOR[:4], bounds=[(0.001, 0.6)] * 4)
    box, starts = np.vstack([BOX[:4], [0, 0]]), THETA * np.c_[[1, 1, 1, 0.5, 0]]
    found, _ = em.maximise(marked(sequences), 99, starts, PRIOR, box)
    assert loss(found[:4]) == pytest.approx(best.fun, abs=0.02)
    assert found[:4] == pytest.approx(best.x, abs=0.01)
