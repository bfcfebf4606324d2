import pytest

from tests.support.courses import engine
from tutelage.core.simulation import compare


def test_the_metric_is_the_skills_truly_gained():
    live = engine({"add": {"init": 0.2, "learn": 0.1}}, {"q": ["add"]}, threshold=0.9999)
    scenario = live.kind.scenario(live.course, live.bundle, {"learn": 0.3}, budget=3)
    result = compare(scenario, ["mastery"], 2000, seed=0)["mastery"]
    assert result.mean == pytest.approx(0.8 * (1 - 0.7**3), abs=3 * result.stderr)
