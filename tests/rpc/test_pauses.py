"""A large release pauses no other call, and is freed although the collector never visits it."""

import gc
import json
import subprocess
import sys

import pytest

from tests.support.concepts import line_course
from tests.support.courses import course
from tests.support.vocabulary import animals
from tutelage import Options
from tutelage.core import large_json
from tutelage.core.replay import replay
from tutelage.registry import KINDS, Engine, first_release, parse_course

_FILES = {"skills": course, "concepts": line_course, "vocabulary": animals}
_COURSES = {
    f"{kind} {name}": make(teacher={"name": name})
    for kind, make in _FILES.items()
    for name in KINDS[kind].teachers
    if kind != "vocabulary" or name == KINDS[kind].teachers[0]  # the others train when applied
} | {"placement": course(placement={})}


@pytest.mark.parametrize("name", _COURSES)
def test_a_release_that_has_taught_is_in_no_reference_cycle(name):
    bundle = first_release(parse_course(_COURSES[name])).bundle

    def teach():
        engine = Engine("release", bundle)
        state = replay(engine.model, "ada", ())
        engine.teacher.decide(state.belief, state.progress, Options(), state.randomness)

    teach()  # imports make garbage of their own
    gc.collect(0)
    gc.disable()
    try:
        teach()
        assert gc.collect(0) == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", _FILES)
def test_a_revised_course_is_the_one_that_other_replicas_load(kind):
    revision = first_release(parse_course(_FILES[kind]()))
    stored = revision.course.stored()
    assert stored == revision.course.model_dump(mode="json", exclude_none=True)
    assert KINDS[kind].load(json.loads(json.dumps(stored))) == revision.course


def test_a_large_heap_is_left_out_of_later_collections():
    script = """
import gc
from tutelage.rpc.serving.pauses import shorten_pauses
shorten_pauses()
heap = [[] for _ in range(4_000_000)]
gc.collect()
print(len(gc.get_objects()))
"""
    visited = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(visited) < 2_000_000


def test_json_decoded_in_steps_is_the_same(monkeypatch):
    monkeypatch.setattr(large_json, "_BYTES_AT_ONCE", 4)
    values = {"a": [{"id": "é},[", "n": [1, 2.5, None]}, "long text", []], "b": {"c": {}}}
    assert large_json.decode(json.dumps(values).encode()) == values
