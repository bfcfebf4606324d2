from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.courses import START
from tutelage import Answer, Event
from tutelage.core.progress import Progress
from tutelage_learner_state.logs.event_codec import decode, encode

UUID = "123e4567-e89b-12d3-a456-426614174000"
EVENT = Event(UUID, Answer("q1", 1.0), START, 12.0, "0123456789abcdef")
FORMAT_2 = (
    "0297c410123e4567e89b12d3a4564266141740009501a27131010100d6ff65f23e000cc4080123456789abcdefa0a0"
)

ids = st.text() | st.uuids().map(str) | st.text("0123456789abcdefA-", min_size=16, max_size=16)


@given(ids, ids, ids, st.floats(0, 1), st.none() | st.floats(0, 3e7))
@example(UUID.upper(), UUID.replace("-", ""), UUID + "\n", 0.0, 0.0)
def test_every_event_comes_back_as_it_was(own, decision, experiment, score, duration):
    event = Event(own, Answer("q", score, 2, 3), START, duration, decision, experiment, "arm")
    assert repr(decode(encode(event))) == repr(event)


def test_an_entry_of_format_2_still_opens():
    assert decode(bytes.fromhex(FORMAT_2)) == EVENT


@given(st.lists(st.sampled_from([0, 1, 256, 257, 65536, 2**24]), min_size=1))
def test_items_seen_one_at_a_time_keep_their_order_of_recency(shown):
    progress = Progress()
    for item in shown:
        progress = progress.after([EVENT], [item])
    assert list(progress.seen) == [i for n, i in enumerate(shown) if i not in shown[n + 1 :]]
