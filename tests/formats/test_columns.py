"""Reading by columns and in batches gives what the csv module and `datetime` give by rows."""

import csv
import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tutelage import Answer, InvalidArgument
from tutelage.formats.files import text as files
from tutelage.formats.logs import collector
from tutelage.formats.tables import separated, spool

quick = settings(max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
ids = st.text('ab,;\t" \né', min_size=1, max_size=5).map(str.strip).filter(bool)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 42)
    monkeypatch.setattr(separated, "CELLS_AT_ONCE", 12)
    monkeypatch.setattr(collector, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(spool, "HELD_BYTES", 40)


@quick
@given(st.lists(st.tuples(ids, ids), min_size=1, max_size=9), st.sampled_from(["\n", "\r\n"]))
def test_batches_may_end_anywhere_and_rows_keep_their_lines(read, small_batches, rows, ending):
    text, expected = io.StringIO(), []
    writer = csv.writer(text, lineterminator=ending)
    writer.writerow(["learner", "what\nthey typed", "item", "correct"])
    for learner, item in rows:
        expected.append((text.getvalue().count("\n") + 1, learner, item))
        writer.writerow([learner, f" {item}\n", item, 1])
    log = read(text.getvalue())
    assert sorted((row.line, row.learner, row.answer.item_id) for row in log.rows()) == expected


def test_rows_merge_and_sort_across_batches(read, small_batches):
    rows = "".join(f"s{n % 3},q{n % 6},k{n // 6},1,{9 - n % 6}\n" for n in range(12))
    log = read("learner,item,skill,correct,order_id\n" + rows)
    assert [row.answer.item_id for row in log.rows()] == ["q3", "q0", "q4", "q1", "q5", "q2"]
    assert (log.account.totals()["merged"], log.item_skills["q0"]) == (6, ["k0", "k1"])


def test_quotation_marks_that_enclose_no_cell_are_text(read):
    log = read('learner,skill,correct\ns,5" nail,1\ns, "a, b" ,1\ns,6" nail,1\n')
    assert log.skills == ['5" nail', "a, b", '6" nail']


def test_the_first_bad_row_is_named_whichever_column_is_bad(read):
    with pytest.raises(InvalidArgument, match="line 2: 'soon'"):
        read("learner,skill,correct,time\ns,a,1,soon\ns,a,maybe,\n")


@pytest.mark.parametrize(
    "layout",
    ["%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M:%S %p", "%Y-%m-%dT%H:%M%z", "%s"],
)
def test_times_around_a_change_of_clocks_are_those_of_datetime(read, layout):
    zone, start = ZoneInfo("Europe/Paris"), datetime(2024, 3, 30, 22, tzinfo=UTC)
    times = [start + timedelta(minutes=7 * n) for n in range(60)]
    cells = [
        f"{time.timestamp():.0f}" if layout == "%s" else time.astimezone(zone).strftime(layout)
        for time in times
    ]
    text = "learner,skill,correct,time\n" + "".join(f"s,a,1,{cell}\n" for cell in cells)
    assert [row.time for row in read(text, time_zone="Europe/Paris").rows()] == times


def test_a_typed_time_with_no_zone_is_in_the_one_that_is_named(read):
    nine = datetime(2024, 7, 1, 9, tzinfo=UTC)
    frame = pl.DataFrame({"user": 7.0, "item": 1, "correct": True, "time": [nine, None]})
    frame.with_columns(pl.col("time").dt.replace_time_zone(None)).write_parquet(
        file := io.BytesIO()
    )
    _, row = read(file.getvalue(), time_zone="Europe/Paris").rows()
    assert (row.learner, row.answer, row.time.hour) == ("7", Answer("1", 1.0), 7)


def test_times_from_each_learners_start_need_their_unit(read):
    text = "learner,item,correct,timestamp\ns,a,1,0\ns,b,1,41000\ns,a,1,2600000000\n"
    with pytest.raises(InvalidArgument, match=r"'timestamp' .* --time-unit milliseconds"):
        read(text, skip_bad_rows=True)
    first, second, _ = read(text, time_unit="milliseconds").rows()
    assert second.time - first.time == timedelta(seconds=41)


def test_a_duration_that_cannot_be_used_is_counted_and_its_answer_kept(read):
    cells = ["long", "-3", "1e12", "P1W", "PT1M2.5S", "NA", "2,5"]
    log = read("learner;item;correct;duration\n" + "".join(f"s;q;1;{cell}\n" for cell in cells))
    assert [row.duration for row in log.rows()] == [None, None, None, 604800, 62.5, None, 2.5]
    assert [(each["fate"], each["lines"]) for each in log.account.findings()] == [("kept", "2-4")]


def test_a_learners_class_is_that_of_their_latest_row_in_any_batch(read, small_batches):
    rows = "s,q,1,b,5\ns,q,1,c,9\ns,q,1,d,9\ns,q,1,a,1\nt,q,1,x,\nt,q,1,y,\n"
    assert read("learner,item,correct,class_id,time\n" + rows).learner_classes == {
        "s": "c",
        "t": "x",
    }
