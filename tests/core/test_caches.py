"""The cache of releases is bounded by bytes, and loads each once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tutelage.core.caches import SizedCache


def counting(budget, per_group):
    loads = []
    cache = SizedCache(lambda _, name: loads.append(name) or name, len, budget, per_group)
    return cache, loads


def test_the_value_used_longest_ago_goes_once_the_bytes_run_out():
    cache, loads = counting(budget=6, per_group=1)
    for name in ("aa", "bb", "cc", "aa", "dd", "aa", "cc", "bb"):
        assert cache(name, name) == name
    assert loads == ["aa", "bb", "cc", "dd", "bb"]


def test_a_group_keeps_only_its_latest():
    cache, loads = counting(budget=100, per_group=2)
    for name in ("aa", "bb", "aa", "bb", "cc", "bb", "aa"):
        cache("course", name)
    assert loads == ["aa", "bb", "cc", "aa"]


def test_values_over_the_budget_do_not_pile_up_unless_they_are_used_in_turn():
    cache, loads = counting(budget=1, per_group=3)
    for name in ("aa", "bb", "cc") * 5:
        cache("course", name)
    assert loads == ["aa", "bb", "cc"] * 2


def test_a_slow_load_is_shared_and_holds_up_no_other():
    started, release, loads = threading.Event(), threading.Event(), []

    def load(_, name):
        loads.append(name)
        if name == "slow":
            started.set()
            release.wait(60)
        return name

    cache = SizedCache(load, len, 100, 5)
    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(cache, "", "slow") for _ in range(4)]
        started.wait(60)
        assert cache("", "quick") == "quick"
        release.set()
    assert ({each.result() for each in waiting}, loads) == ({"slow"}, ["slow", "quick"])


def test_a_failed_load_is_tried_again():
    values = [1, 0]
    cache = SizedCache(lambda *_: 1 // values.pop(), int, 100, 5)
    with pytest.raises(ZeroDivisionError):
        cache("", "")
    assert cache("", "") == 1
