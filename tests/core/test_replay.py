from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.courses import answer, engine
from tutelage import UNTIMED
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import advance, in_time_order, pack, replay, unpack

MODEL = engine().model
STEPS = st.lists(st.tuples(st.sampled_from(["q1", "q2", "q3"]), st.booleans(), st.floats(0, 99)))


@given(STEPS, st.data())
def test_folding_in_pieces_equals_one_replay(steps, data):
    log = [
        replace(answer(item, right, minute), duration=seconds)
        for minute, (item, right, seconds) in enumerate(steps)
    ]
    cut = data.draw(st.integers(0, len(log)))
    cached = unpack(MODEL, "s", pack(MODEL, replay(MODEL, "s", log[:cut])))
    assert advance(MODEL, cached, log[cut:]) == replay(MODEL, "s", log)


def test_a_late_event_asks_for_a_replay_and_a_tie_does_not():
    state = replay(MODEL, "s", [answer("q1", 1, minute=5)])
    assert advance(MODEL, state, [answer("q1", 0, minute=4)]) is None
    assert advance(MODEL, state, [answer("q1", 0, minute=5)]).progress.events == 2


def test_untimed_events_come_first_and_ties_keep_their_arrival_order():
    first, second = answer("q1", 1, minute=1), answer("q1", 0, minute=1)
    old, older = (replace(answer("q2", 1), time=UNTIMED) for _ in range(2))
    assert in_time_order([first, older, second, old]) == [older, old, first, second]


def test_progress_lists_each_seen_item_once_with_the_latest_last():
    log = [answer(item, 1, minute) for minute, item in enumerate(["q3", "q1", "q2", "q1", "q3"])]
    assert replay(MODEL, "s", log).progress.seen.tolist() == [1, 0, 2]


def test_a_state_from_another_algorithm_version_is_not_used():
    newer = engine().model
    newer.version = MODEL.version + 1
    assert unpack(MODEL, "s", pack(newer, replay(newer, "s", []))) is None


def test_randomness_depend_on_seed_position_and_purpose_and_on_nothing_else():
    def draw(seed, position, purpose):
        return RandomStream(seed, position).generator(purpose).random()

    assert draw("a", 3, "teach") == draw("a", 3, "teach")
    others = {
        draw("a", 3, "teach"),
        draw("b", 3, "teach"),
        draw("a", 4, "teach"),
        draw("a", 3, "ask"),
    }
    assert len(others) == 4
