import pytest

from tutelage.vocabulary.fitting import fitter, training


@pytest.fixture
def quick_tuning(monkeypatch):
    """Tunes on few learners, for tests in which it does not matter how well."""
    monkeypatch.setattr(training, "_BASELINE_LEARNERS", 20)
    monkeypatch.setattr(fitter, "_TRIALS", 1)
