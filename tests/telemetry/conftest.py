import io
import logging

import pytest
from prometheus_client import REGISTRY

from tutelage.telemetry import metrics
from tutelage.telemetry.logs import Formatter


@pytest.fixture(autouse=True)
def room_for_courses(monkeypatch):
    """Other tests in this process have made more courses than get labels of their own."""
    monkeypatch.setattr(metrics, "_courses", set())


@pytest.fixture
def growth():
    """Says how much a counter of this process has grown since the test began."""
    samples = (sample for family in REGISTRY.collect() for sample in family.samples)
    before = {(each.name, frozenset(each.labels.items())): each.value for each in samples}

    def since(name, **labels):
        now = REGISTRY.get_sample_value(name, labels) or 0
        return now - before.get((name, frozenset(labels.items())), 0)

    return since


@pytest.fixture
def log(caplog):
    """What this process would write with `--log-format json --log-level debug`."""
    caplog.set_level(logging.DEBUG, "tutelage")
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(Formatter("all", as_json=True))
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)
