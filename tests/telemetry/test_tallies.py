"""The calls' tallies, against Prometheus's own histogram."""

from prometheus_client import REGISTRY, Histogram

from tutelage.telemetry.tallies import TALLIES


def test_a_tally_reads_as_a_histogram_of_the_same_times_would():
    bounds = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
    oracle = Histogram("tutelage_call_seconds", "", ["method"], buckets=bounds, registry=None)
    for seconds in (0, *bounds, 0.003, 0.003, 0.7, 99):
        TALLIES.of("Made up").add("OK", seconds)
        oracle.labels("Made up").observe(seconds)
    expected = [s for s in oracle.collect()[0].samples if not s.name.endswith("_created")]
    assert len(expected) == len(bounds) + 3
    for sample in expected:
        assert REGISTRY.get_sample_value(sample.name, sample.labels) == sample.value
