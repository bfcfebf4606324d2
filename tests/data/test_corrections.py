"""Voids and resets, against learners to whom the cancelled events never happened."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.skills import oracle
from tests.support.concepts import line_course
from tests.support.courses import (
    PUBLISHED,
    START,
    TEXTBOOK,
    answer,
    applied,
    engine,
    refit,
    simulated_log,
    with_history,
)
from tests.support.vocabulary import animals
from tutelage import Answer, Arm, Event, InvalidArgument, NotFound, Turn, WordAsked, WordTaught
from tutelage.core.events import Reset, Void
from tutelage.core.replay import advance, history, pack, replay, unpack

MODEL = engine(teacher=PUBLISHED).model
MINUTES = st.integers(0, 9)
ENTRIES = st.tuples(
    st.builds(Answer, st.sampled_from(["q1", "q2", "q3"]), st.sampled_from([0.0, 1.0]))
    | st.sampled_from([Reset(), Reset(("add",)), Reset(("multiply",))])
    | st.integers(0, 99),
    MINUTES,
)


def at(minute):
    return START + timedelta(minutes=minute)


@settings(max_examples=60)
@given(st.lists(ENTRIES, max_size=12))
def test_any_mix_of_answers_voids_and_resets_gives_the_oracles_mastery(entries):
    log, standing, state = [], {}, replay(MODEL, "s", [])
    for number, (what, minute) in enumerate(entries):
        if isinstance(what, int):
            if not standing:
                continue
            what = Void(standing.pop(list(standing)[what % len(standing)]).id)
        log.append(event := Event(str(number), what, at(minute)))
        if not isinstance(what, Void):
            standing[event.id] = event
        state = unpack(MODEL, "s", pack(MODEL, state))
        state = advance(MODEL, state, [event]) or replay(MODEL, "s", log)
    assert state == replay(MODEL, "s", log)
    assert state.progress.events == len(log)

    outcomes, happened = [], sorted(standing.values(), key=lambda event: event.time)
    for what in (event.interaction for event in happened):
        if what in (Reset(), Reset(("add",))):
            outcomes = []
        elif isinstance(what, Answer) and what.item_id != "q3":
            outcomes.append(what.score == 1)
    assert MODEL.mastery(state.belief, 0) == pytest.approx(oracle.mastery_after(TEXTBOOK, outcomes))
    assert history(log) == [event for event in happened if isinstance(event.interaction, Answer)]


def test_a_void_is_idempotent_and_leaves_both_events_in_the_log(client):
    course = applied(client, teacher=PUBLISHED)
    client.record(course, "s", item="q1", score=1)
    client.record(course, "s", item="q1", score=0, event_id="slip", duration=9)
    assert [client.void_event(course, "s", "slip").duplicate for _ in range(2)] == [False, True]
    assert client.record(course, "s", item="q1", score=0, event_id="slip").duplicate
    learner = client.get_learner(course, "s")
    assert (learner.events, learner.seconds_spent) == (3, 0)
    assert learner.skills["add"].mastery == pytest.approx(0.92)


def test_a_void_needs_an_event_of_that_learner_that_is_no_void(client):
    course, first = applied(client), answer("q1", 1)
    rows = [
        ("s", Event("early", Void(first.id))),
        ("s", first),
        ("other", Event("theirs", Void(first.id))),
        ("s", Event("v", Void(first.id))),
        ("s", Event("again", Void("v"))),
    ]
    errors = [type(receipt.error) for receipt in client.record_batch(course, rows)]
    assert errors == [NotFound, type(None), NotFound, type(None), InvalidArgument]
    with pytest.raises(NotFound, match="no event 'typo' to void"):
        client.void_event(course, "s", "typo")
    assert [(learner.id, learner.events) for learner in client.list_learners(course)] == [("s", 2)]


def test_a_reset_skill_is_taught_again_with_its_used_up_items_until_the_reset_is_voided(client):
    skills, items = {"a": TEXTBOOK, "b": TEXTBOOK}, {"a1": ["a"], "a2": ["a"], "b1": ["b"]}
    course = applied(client, skills, items, teacher=PUBLISHED | {"recycle": False})
    client.record_batch(course, [("s", answer(item, 1)) for item in ("a1", "a2", "b1")])
    before = client.get_learner(course, "s").skills
    assert client.next_action(course, "s").item is None
    (decision,) = client.step_batch(course, [Turn("s", Event("reset", Reset(("a",))))])
    assert decision.item in ("a1", "a2")
    after = client.get_learner(course, "s").skills
    assert after == {"a": client.get_learner(course, "new").skills["a"], "b": before["b"]}
    client.void_event(course, "s", "reset")
    assert client.get_learner(course, "s").skills == before


def test_a_reset_names_what_is_wrong_with_it(client):
    course, concepts = applied(client), client.apply_course(line_course()).course.id
    for name, skills, message in (
        (course, ["typo"], "no skill 'typo'"),
        (course, [], "one or more"),
        (course, "add", "one or more"),
        (concepts, ["low"], "reset all of it"),
    ):
        with pytest.raises(InvalidArgument, match=message):
            client.reset_learner(name, "s", skills)


def test_a_particle_filter_goes_on_as_if_what_was_cancelled_had_never_been(client):
    plain, corrected = (client.apply_course(animals()).course.id for _ in range(2))
    client.record(corrected, "s", WordTaught("gato", "park"))
    client.reset_learner(corrected, "s")
    client.record(corrected, "s", WordTaught("perro", "sofa"), event_id="mistake")
    client.void_event(corrected, "s", "mistake")
    for course in (plain, corrected):
        client.get_learner(course, "s")  # so that the rest is folded into a cached belief
        for choice in ("park", "sofa", "park"):
            client.record(course, "s", WordTaught("perro", "park"))
            client.record(course, "s", WordAsked("perro", ("park", "sofa"), choice))
    assert client.get_learner(corrected, "s").words == client.get_learner(plain, "s").words
    assert client.next_action(corrected, "s").action == client.next_action(plain, "s").action


def test_a_refit_ignores_voided_answers_and_keeps_those_before_a_reset(client):
    rows = simulated_log(learners=20)
    lenient = {"min_learners": 5, "min_answers": 10}
    plain, corrected = (with_history(client, rows, refit=lenient) for _ in range(2))
    extra = [Answer("add", 0.0), Void("0"), Reset(("add",)), Reset()]
    names = sorted({learner for learner, *_ in rows})
    client.record_batch(
        corrected, [(s, Event(str(n), e)) for s in names for n, e in enumerate(extra)]
    )
    first, second = (refit(client, course).outcome for course in (plain, corrected))
    assert second.comparison.log_loss == first.comparison.log_loss
    models = [
        client.get_release(c, o.release_id)[1].model
        for c, o in ((plain, first), (corrected, second))
    ]
    assert models[0] == models[1]


def test_an_experiment_ignores_voided_answers_and_keeps_those_before_a_reset(client):
    course = applied(client, {"add": {}}, {"t": {"skills": ["add"], "type": "assessment"}})
    client.start_experiment(course, [Arm("a"), Arm("b")])
    done = [Answer("t", 1.0), Answer("t", 0.0), Void("1"), Reset(("add",)), Reset()]
    client.record_batch(course, [("s", Event(str(n), what)) for n, what in enumerate(done)])
    (arm,) = (arm for arm in client.report_experiment(course).arms if arm.learners)
    assert (arm.answers, arm.accuracy.mean.value) == (1, 1)


@pytest.mark.parametrize("skills", [None, ["add"]])
@pytest.mark.parametrize("fast", ["answer", "reset", "both", "batch", "dated"])
def test_a_fast_clock_neither_escapes_a_reset_nor_stretches_it(client, fast, skills):
    name, ahead = applied(client), datetime.now(UTC) + timedelta(minutes=55)
    early = Event("early", Answer("q1", 0.0), None if fast == "reset" else ahead)
    reset = Event("reset", Reset(tuple(skills or ())), ahead if fast in ("reset", "both") else None)
    if fast == "dated":
        reset = Event("reset", reset.interaction, datetime.now(UTC))
    for batch in [[early, reset]] if fast == "batch" else [[early], [reset]]:
        assert not any(r.error for r in client.record_batch(name, [("s", e) for e in batch]))
    assert client.get_learner(name, "s").skills["add"].answers == 0
    client.record(name, "s", item="q1", score=1, at=datetime.now(UTC))
    client.record(name, "s", item="q1", score=1)
    client.record(name, "s", item="q1", score=0, at=datetime.now(UTC) - timedelta(minutes=5))
    assert client.get_learner(name, "s").skills["add"].answers == 2
    assert [step.event.id for step in client.trace_learner(name, "s").steps][1:3] == [
        "early",
        "reset",
    ]
    assert client.record_batch(name, [("s", reset)])[0].duplicate
    client.void_event(name, "s", "reset")
    assert client.get_learner(name, "s").skills["add"].answers == 4


def test_voiding_one_reset_brings_nothing_past_the_next(client):
    name = applied(client)
    client.record(name, "s", item="q1", score=1, at=datetime.now(UTC) + timedelta(minutes=55))
    first = client.reset_learner(name, "s", ["multiply"])
    client.reset_learner(name, "s")
    client.void_event(name, "s", first.event_id)
    assert client.get_learner(name, "s").skills["add"].answers == 0
