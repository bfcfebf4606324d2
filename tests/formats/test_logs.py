import gzip
from datetime import UTC, datetime

import pytest

from tutelage import UNTIMED, Answer, InvalidArgument

CLEAN = """\
learner,item,skill,correct,time
007,q1,add (whole),0.5,2024-03-14T09:07:00Z
7,q2,área,1,2024-03-14T09:14:00Z
007,q3,add (whole)~~área,1,2024-03-14T09:00:00Z
"""
NINE = datetime(2024, 3, 14, 9, tzinfo=UTC)


def meaning(log):
    return [(row.learner, row.answer, row.time) for row in log.rows()], log.item_skills


def test_rows_are_grouped_by_learner_and_put_in_time_order(read):
    assert meaning(read(CLEAN)) == (
        [
            ("007", Answer("q3", 1.0), NINE),
            ("007", Answer("q1", 0.5), NINE.replace(minute=7)),
            ("7", Answer("q2", 1.0), NINE.replace(minute=14)),
        ],
        {"q1": ["add (whole)"], "q2": ["área"], "q3": ["add (whole)", "área"]},
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("0.5", '"50%"').replace(",1,", ",TRUE,"),
        CLEAN.replace("learner,item,skill,correct", "Student ID,Question,KC(Default),Score"),
        CLEAN.replace("2024-03-14T", "14.03.2024 ").replace("Z", ""),
        CLEAN.replace("2024-03-14T", "3/14/24 ").replace("Z", " AM"),
        CLEAN.replace("2024-03-14T", "14 March 2024 "),
        CLEAN.replace("time", "date,time").replace("14T", "14,"),
        "Autumn results\n\n" + CLEAN,
        CLEAN + CLEAN.splitlines()[0],
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
    ],
    ids=lambda _: "",
)
def test_a_file_saved_another_way_means_the_same(read, content):
    assert meaning(read(content)) == meaning(read(CLEAN))


@pytest.mark.parametrize("skill", ["€5", "дроби", "Ã©", "½ ÷ ¼"])
def test_valid_utf_8_is_never_taken_for_another_encoding(read, skill):
    assert read(f"learner,skill,correct\ns,{skill},1").skills == [skill]


def test_a_gzipped_file_and_a_named_encoding_are_read(read):
    assert meaning(read(gzip.compress(CLEAN.encode()), "log.csv.gz")) == meaning(read(CLEAN))
    russian = "learner,skill,correct\nя,дроби,1".encode("koi8-r")
    assert read(russian, encoding="koi8-r").skills == ["дроби"]


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("1710406800", {}),
        ("1710406800000", {}),
        ("2024-03-14 10:00+01:00", {}),
        ("Thu Mar 14 2024 10:00:00 GMT+0100", {}),
        ("2024-03-14 10:00", {"time_zone": "Europe/Paris"}),
        ("14/03/2024 09:00", {}),
    ],
)
def test_one_instant_has_many_spellings(read, cell, options):
    assert read(f"learner,skill,correct,time\ns,a,1,{cell}", **options).period() == (NINE, NINE)


def test_an_ambiguous_date_needs_the_flag_or_another_row(read):
    text = "learner,skill,correct,time\ns,a,1,03/04/2024\n"
    with pytest.raises(InvalidArgument, match=r"line 2: '03/04/2024' .* --date-order"):
        read(text)
    assert read(text, date_order="day-first").period()[0].month == 4
    assert read(text + "s,a,1,12/25/2024").period()[0].month == 3


def test_all_zero_times_are_untimed_and_keep_the_files_order(read):
    log = read("user_id\titem_id\ttimestamp\tcorrect\n5\tb\t0\t0\n5\ta\t0\t1\n")
    assert meaning(log) == (
        [("5", Answer("b", 0.0), UNTIMED), ("5", Answer("a", 1.0), UNTIMED)],
        {"b": ["b"], "a": ["a"]},
    )


def test_rows_with_one_id_are_one_answer_and_equal_rows_without_one_are_two(read):
    rows = "s,q,1,a,20\ns,q,1,b,20\ns,p,0,a,3\ns,z,1,,4\n"
    log = read("user_id,problem_id,correct,skill_id,order_id\n" + rows)
    assert [(row.answer.item_id, row.event_id) for row in log.rows()] == [("p", "3"), ("q", "20")]
    assert log.item_skills["q"] == ["a", "b"]
    assert log.notes == [
        "1 row merged into an earlier row with the same event id (first on line 3)",
        "1 row skipped for having no skill (first on line 5)",
    ]
    assert len(read("learner,skill,correct\ns,a,1\ns,a,1\n")) == 2


def test_a_mapping_names_unusual_columns_and_turns_others_off(read):
    log = read(
        "uid,topic,ok,time\ns,a,1,slow\n",
        columns={"learner": "uid", "skill": "Topic", "score": "ok", "time": ""},
    )
    assert meaning(log)[0] == [("s", Answer("a", 1.0), UNTIMED)]


def test_attempts_hints_and_durations_are_kept(read):
    (row,) = read("learner,item,score,attempt,hints,duration\ns,q,1,2,3,4.5\n").rows()
    assert (row.answer, row.duration) == (Answer("q", 1.0, attempt=2, hints=3), 4.5)


THREE_LINE = "2\n51,7,\n0,1,\n1\n7,\n1,\n"


def test_three_line_learners_are_named_by_content_and_position(read):
    log = read(THREE_LINE)
    first, second = log.learners
    assert [(row.learner, row.answer) for row in log.rows()] == [
        (first, Answer("51", 0.0)),
        (first, Answer("7", 1.0)),
        (second, Answer("7", 1.0)),
    ]
    assert read(THREE_LINE.replace(",\n", "\r\n")).learners == log.learners
    assert not set(read(THREE_LINE.replace("51", "52")).learners) & set(log.learners)


HEADER = "learner,skill,correct,time\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "it is empty"),
        (HEADER, {}, "it holds no answers"),
        (b"PK\x03\x04\x00\x00\x81\x00", {}, "it is not text"),
        ("who,skill,correct\ns,a,1", {}, "line 1: .*--column learner=NAME.*'who'"),
        (HEADER + "s,a,1,", {"columns": {"learner": "uid"}}, "there is no column 'uid'"),
        (HEADER + "s,a,1,", {"columns": {"leaner": "learner"}}, "no role 'leaner'"),
        (HEADER + "s,a,1,", {"time_zone": "Mars"}, "'Mars' is not a time zone"),
        ("learner,skill,skill,correct\ns,a,b,1", {}, "'skill' appears twice"),
        (HEADER + "s,a,1,\ns,a,maybe,", {}, "line 3: 'maybe' is not an outcome"),
        (HEADER + "s,a,nan,", {}, "line 2: 'nan' is not an outcome"),
        (HEADER + "s,a,7,", {}, "line 2: '7' is not an outcome"),
        (HEADER + "s,a,,", {}, "line 2: the outcome is empty"),
        (HEADER + ",a,1,", {}, "line 2: the learner is empty"),
        (HEADER + f"s,{'a' * 513},1,", {}, "line 2: a skill has 513 bytes"),
        (HEADER + "s,a,0,5,2024-03-14", {}, "line 2: it has more cells than the header's 4"),
        (HEADER + 's,"a\nb",1,\ns,"a,1,', {}, "line 4: .*quotation marks"),
        (HEADER + "s,a,1,09:00", {}, "line 2: '09:00' is not a date"),
        (HEADER + "s,a,1,March 2024", {}, "line 2: 'March 2024' is not a date"),
        (HEADER + "s,a,1,2024-03-14 09:00 CST", {}, "line 2: .* is not a date"),
        (HEADER + "s,a,1,13/01/2024\ns,a,1,01/13/2024", {}, "line 3: .* not a day-first date"),
        ("learner,skill,correct,event_id\ns,a,1,e\ns,a,0,e", {}, "line 3: .*also on line 2"),
        (THREE_LINE + "3\n1,2,\n0,1,\n", {}, "line 7: the count is '3'"),
        (THREE_LINE + "1\n7,\n", {}, "line 8: the file ends in the middle"),
        (THREE_LINE + "1\n7,\n2,\n", {}, "line 9: '2' is not an outcome"),
    ],
    ids=lambda _: "",
)
def test_a_fault_is_named_with_its_file_and_line(read, content, options, message):
    with pytest.raises(InvalidArgument, match=r"log\.csv: .*" + message):
        read(content, **options)
