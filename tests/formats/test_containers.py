"""One log in every container, damaged files, and bombs."""

import csv
import gzip
import io
import json
import os
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tutelage import Answer, InvalidArgument
from tutelage.formats.files.text import MAX_LINE, read_text
from tutelage.formats.files.writing import write_file
from tutelage.formats.logs import collector
from tutelage.formats.logs.reader import read_log
from tutelage.formats.tables import json_objects, spool
from tutelage.formats.tables.loaded import load_table
from tutelage.formats.tables.roles import match_roles

HEADER = ("learner", "item", "correct", "time")
EXPORTS = sorted(Path(__file__).with_name("exports").glob("[a-z]*.[ct]*"))
EXPORTS.append(EXPORTS[0].with_name("xapi.jsonl"))
rewriting = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]


def separated(rows, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["A title"], [], HEADER, *rows])
    return text.getvalue().encode(encoding)


def workbook(rows, far=False):
    file = io.BytesIO()
    options = {"default_date_format": "d/m/yy", "remove_timezone": True, "in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        book.add_worksheet().write(0, 0, "A cover")
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *rows], 2):
            sheet.write_row(number, 1, row)
        if far:
            sheet.write(1_000_000, 16_000, "x")
    return file.getvalue()


def parquet(rows):
    file = io.BytesIO()
    polars.DataFrame(rows, HEADER, orient="row").write_parquet(file)
    return file.getvalue()


def objects(rows):
    return [dict(zip(HEADER, (*row[:3], str(row[3])), strict=True)) for row in rows]


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log", content)
    return file.getvalue()


WRITERS = [
    separated,
    lambda rows: zipped(separated(rows, ";", "utf-8-sig")),
    lambda rows: separated(rows, "\t", "utf-16"),
    workbook,
    parquet,
    lambda rows: "\n".join(map(json.dumps, objects(rows))).encode(),
    lambda rows: json.dumps(objects(rows)).encode(),
    lambda rows: json.dumps({"page": {"n": 1}, "data": objects(rows)}, indent=1).encode(),
]
ids = st.text("07aá,;\"'\n {дx", min_size=1, max_size=4).map(str.strip).filter(bool)
times = st.integers(1, 4).map(lambda day: datetime(2024, 3, day, 9, 7, tzinfo=UTC))
logs = st.lists(st.tuples(ids, ids, st.sampled_from([0.0, 0.25, 1.0]), times), min_size=1)


@settings(max_examples=25, deadline=None, suppress_health_check=rewriting)
@given(logs, st.booleans())
def test_every_container_gives_the_same_log(read, monkeypatch, rows, gzipped):
    monkeypatch.setattr(spool, "HELD_BYTES", 60)
    monkeypatch.setattr(collector, "ROWS_AT_ONCE", 3)
    learners = [row[0] for row in rows]
    ordered = sorted(rows, key=lambda row: (learners.index(row[0]), row[3]))
    expected = [(who, Answer(item, score), time) for who, item, score, time in ordered]
    for write in WRITERS:
        content = write(rows)
        log = read(gzip.compress(content) if gzipped and write is not WRITERS[1] else content)
        assert [(row.learner, row.answer, row.time) for row in log.rows()] == expected


@settings(max_examples=50, deadline=None, suppress_health_check=rewriting)
@given(st.lists(st.sampled_from(["s,a,1", "s,,1", "s,a,maybe", 's,"a"b,1', "s,a,1,2", ",a,1"])))
def test_a_bad_row_costs_only_itself(read, rows):
    log = read("\n".join(["learner,skill,correct", *rows, "s,a,1"]), skip_bad_rows=True)
    kept = [line for line, row in enumerate([*rows, "s,a,1"], 2) if row == "s,a,1"]
    assert list(log.column("line")) == kept
    assert sum(log.account.totals().values()) == len(rows) + 1


@settings(max_examples=200, deadline=None, suppress_health_check=rewriting)
@given(st.sampled_from(EXPORTS), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_export_is_read_or_refused_and_never_crashes(read, path, where, cut, junk):
    content = path.read_bytes()
    at = int(where * len(content))
    with suppress(InvalidArgument):
        log = read(content[:at] + junk + content[at + cut :], skip_bad_rows=cut % 2 == 1)
        assert len(list(log.rows())) == log.account.kept > 0


def test_json_larger_than_the_buffer_streams_and_a_broken_line_is_named(read, monkeypatch):
    monkeypatch.setattr(json_objects, "MAX_LINE", 100)
    monkeypatch.setattr("tutelage.formats.files.text.PIECE_BYTES", 130)
    rows = objects([("s", f"q{number}", 1, 0) for number in range(50)])
    assert len(read(json.dumps({"statements": rows}))) == 50
    lines = list(map(json.dumps, rows))
    lines[2] = lines[2][:-1]
    with pytest.raises(InvalidArgument, match="line 3: the JSON"):
        read("\n".join(lines))
    assert len(read("\n".join(lines), skip_bad_rows=True)) == 49


@pytest.mark.parametrize("write", [*WRITERS, lambda rows: gzip.compress(separated(rows))])
def test_a_log_may_come_through_a_pipe(write):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(write([("s", "q", 1.0, datetime(2024, 3, 1, tzinfo=UTC))]))
    with os.fdopen(reading):
        assert read_log(Path(f"/dev/fd/{reading}")).learners == ["s"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("first", ["Ich weiß…", "„Fuß“", "«\xa0café\xa0»", "CAFÉ\xa0?", "3×½"])  # noqa: RUF001
def test_windows_1252_that_is_partly_valid_utf_8_is_not_garbled(read, first, encoding):
    text = f"learner,skill,correct\ns,{first},1\ns,Größe,1\n"
    assert read(text.encode(encoding)).skills == [first, "Größe"]


def test_utf_8_that_could_be_windows_1252_is_utf_8(read):
    assert read("learner,skill,correct\ns,π,1\n").skills == ["π"]


@pytest.mark.parametrize("sound", ["área", "ułamki", "дроби", "分数", "x ≤ 2"])
def test_a_byte_that_is_not_utf_8_is_windows_1252_and_spoils_nothing(read, sound):
    text = f"learner,skill,correct\ns,caf?,1\ns,{sound},1\n".encode().replace(b"?", b"\xe9")
    assert read(text).skills == ["café", sound]
    with pytest.raises(InvalidArgument, match="not text in 'utf-8'"):
        read(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress(b"s,a,1\n" * 2**18) * 1000, "compression bomb"),
        (lambda: zipped(b" " * 2**25 + b"x"), "compression bomb"),
        (lambda: workbook([], far=True), "compression bomb"),
        (lambda: workbook([["x" * 30_000]] * 2000), "compression bomb"),
        (lambda: b"learner,skill,correct\n" + b"x" * MAX_LINE, "line 2: it has over 4,000,000"),
        (lambda: b"x" * 3 * MAX_LINE, "line 1: it has over 4,000,000"),
        (lambda: b'{"a": "' + b"x" * 3 * MAX_LINE, "line 1: .* over 4,000,000"),
        (lambda: b'{"a": ' + b"[" * 100_000, "nested too deeply"),
    ],
)
def test_a_bomb_is_refused(read, make, message):
    with pytest.raises(InvalidArgument, match=message):
        read(make())


def test_a_table_comes_from_a_workbook_as_text(tmp_path):
    (path := tmp_path / "book").write_bytes(workbook([["007", 7]]))
    table = load_table(path, partial(match_roles, {"who": "learner", "what": "item"}, ["who"], {}))
    assert (table.texts("who"), table.texts("what"), table.places) == (["007"], ["7"], ["row 4"])


def test_an_output_named_gz_is_gzipped(tmp_path):
    write_file(path := tmp_path / "out.csv.gz", "a,b")
    assert gzip.decompress(path.read_bytes()).decode() == read_text(path) == "a,b"
