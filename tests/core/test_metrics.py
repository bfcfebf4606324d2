import numpy as np
import pytest
from sklearn import metrics

from tutelage.core.metrics import score


@pytest.mark.parametrize("decimals", [1, 12], ids=["with ties", "without"])
def test_scores_equal_scikit_learns(decimals):
    rng = np.random.default_rng(0)
    p = rng.uniform(0.06, 0.94, 2000).round(decimals)
    correct = rng.random(2000) < p
    scores = score(p, correct)
    assert scores.auc == pytest.approx(metrics.roc_auc_score(correct, p))
    assert scores.log_loss == pytest.approx(metrics.log_loss(correct, p))
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(correct, p))


def test_auc_is_undefined_when_every_answer_is_right():
    assert score(np.array([0.2, 0.7]), np.array([True, True])).auc is None
