import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.skills import oracle
from tutelage.skills import kernels

SEQUENCES = st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=5), min_size=1, max_size=8)
THETA = np.random.default_rng(0).uniform(0.05, 0.45, (5, kernels.STARTS))


def tree_of(sequences):
    steps = np.array([step for sequence in sequences for step in sequence], np.uint8)
    first = np.array([i == 0 for sequence in sequences for i in range(len(sequence))])
    return kernels.prefix_tree(steps, first)


@given(SEQUENCES)
def test_the_tree_has_one_node_for_each_distinct_prefix(sequences):
    parent, step, count = tree_of(sequences)
    prefixes = [()]
    for node in range(1, len(parent)):
        prefixes.append((*prefixes[parent[node]], step[node]))
    assert len(prefixes) == len({tuple(s[:n]) for s in sequences for n in range(len(s) + 1)})
    assert list(count) == [sum(tuple(s[: len(p)]) == p for s in sequences) for p in prefixes]


@given(SEQUENCES, st.integers(0, kernels.STARTS - 1))
def test_the_e_step_and_likelihood_equal_enumerating_every_hidden_path(sequences, start):
    tree = tree_of(sequences)
    parameters = dict(zip(oracle.NAMES, THETA[:, start], strict=True))
    chances, successes, trials = zip(
        *(oracle.enumerate_paths(parameters, sequence) for sequence in sequences), strict=True
    )
    work = np.empty((3, len(tree[0]), kernels.STARTS))
    found_successes, found_trials = kernels.expected_counts(*tree, THETA, work)
    assert found_successes[:, start] == pytest.approx(np.sum(successes, axis=0), abs=1e-9)
    assert found_trials[:, start] == pytest.approx(np.sum(trials, axis=0), abs=1e-9)
    assert kernels.log_likelihood(*tree, THETA)[start] == pytest.approx(np.log(chances).sum())


def test_each_round_of_em_raises_the_likelihood():
    rng = np.random.default_rng(1)
    tree = tree_of(rng.integers(0, 5, (200, 6)).tolist())
    theta, history = THETA / 2, []
    for _ in range(20):
        history.append(kernels.log_likelihood(*tree, theta))
        kernels.expectation_maximisation(*tree, theta, np.full(5, 0.5), 1e-12, 5, 0.0, 1)
    assert np.diff(history, axis=0).min() > -1e-9
    assert (history[-1] > history[0]).all()
