"""Values as other programs write them: each is read rightly, or gets a note or a remedy."""

import json
from datetime import UTC, datetime

import pytest

from tutelage import UNTIMED, Answer, InvalidArgument

HEADER = "student,question,correct"


def scores(log):
    return [row.answer.score for row in log.rows()]


def test_marks_are_a_share_of_their_maximum(read):
    marks = "student,question,score,Max points\na,p,1,4\na,q,3/4,4\na,r,TRUE,4\na,s,0,0\n"
    assert scores(read(marks)) == [0.25, 0.75, 1]
    assert scores(read(marks, max_score=10)) == [0.1, 0.75, 1, 0]
    assert scores(read(marks, columns={"max_score": ""})) == [1, 0.75, 1, 0]
    assert scores(read(f"{HEADER},max_score\na,p,1,4\n")) == [1]
    with pytest.raises(InvalidArgument, match="line 2: the mark 5 is not from 0 to 4"):
        read(marks.replace("p,1", "p,5"))
    with pytest.raises(InvalidArgument, match=r"line 2: '80' .* --max-score N"):
        read("student,question,score\na,p,80\n")
    with pytest.raises(InvalidArgument, match="above 0"):
        read(marks, max_score=0)


@pytest.mark.parametrize(
    "record",
    [
        {
            "actor": {"openid": "a"},
            "verb": {"id": "answered"},
            "object": {"id": "q"},
            "result": {"score": {"raw": 80}},
        },
        {
            "type": "GradeEvent",
            "action": "Graded",
            "actor": "marker",
            "eventTime": "2024-03-14T09:00:00Z",
            "object": {"assignee": "a", "assignable": "q"},
            "generated": {"scoreGiven": 80},
        },
    ],
)
def test_a_statement_with_no_maximum_needs_one(read, record):
    with pytest.raises(InvalidArgument, match="--max-score"):
        read(json.dumps(record))
    assert scores(read(json.dumps(record), max_score=100)) == [0.8]


def test_other_spellings_of_outcomes_hints_durations_and_nothing(read):
    log = read(f"{HEADER},hints,duration,time\na,p,WAHR,TRUE,0:01:05,NULL\na,q,Fail,\\N,NA,NaT\n")
    assert [(row.answer, row.duration, row.time) for row in log.rows()] == [
        (Answer("p", 1.0, hints=1), 65, UNTIMED),
        (Answer("q", 0.0), None, UNTIMED),
    ]


@pytest.mark.parametrize(
    "cell",
    [
        "14/03/1999 09.05",
        "1999-03-14 9.05.00",
        "14.03.99, 09:05 Uhr",
        "Sun Mar 14 1999 09:05:00 GMT+0100 (Central European Standard Time)",
        "1999-03-14T09:05:00+01:00[Europe/Paris]",
        "1999-03-14 09:05:00 CET",
        "1999-03-14 10:05:00 CEST",
        "1999/03/14 9:05:00 AM MEZ",
    ],
)
def test_other_spellings_of_a_time(read, cell):
    (row,) = read(f'{HEADER},time\na,q,1,"{cell}"\n', time_zone="Europe/Paris").rows()
    assert row.time == datetime(1999, 3, 14, 8, 5, tzinfo=UTC)


def test_an_abbreviation_of_another_zone_names_the_flag(read):
    with pytest.raises(InvalidArgument, match="--time-zone that is called CST"):
        read(f"{HEADER},time\na,q,1,2024-03-14 09:00 CST\n", time_zone="Europe/Paris")


def test_a_clock_of_24_hours_may_also_say_pm(read):
    (row,) = read(f"{HEADER},time\na,q,1,14 março 2024  21:00 PM\n").rows()
    assert row.time == datetime(2024, 3, 14, 21, tzinfo=UTC)


def test_seconds_spent_under_time_do_not_hide_the_date(read):
    text = f"{HEADER},date,time\na,q,1,2024-03-15,12\na,p,1,2024-03-14,40\n"
    with pytest.raises(InvalidArgument, match="to read 'date' instead, pass --column time="):
        read(text)
    assert [row.time.day for row in read(text, columns={"time": ""}).rows()] == [14, 15]


def test_a_list_that_pandas_saved_holds_several_skills(read):
    log = read(f"{HEADER},skills\na,p,1,\"['add', 'times']\"\na,q,1,[Rule: x]\n")
    assert log.item_skills == {"p": ["add", "times"], "q": ["[Rule: x]"]}


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (",Time spent,Submitted on\na,q,1,4,2024-03-14", "'Submitted on' does, pass --column time"),
        (",Topic\na,q,1,add", "'Topic' does, pass --column skill"),
        (",Class\na,q,1,7B", "'Class' does, pass --column class"),
        (",time\na,q,1,2024-03-14\na,p,1,", "1 row had no time"),
        (",time\na,q,1,1.71041E+12", "times look rounded"),
        ("\n1.23457E+11,q,1", "the learner '1.23457E+11' looks rounded"),
        ("\n7.0,q,1", "the learner '7.0' is kept as text"),
        (",skill\na,q,1,NA", "the skill 'NA' is read as an id"),
        (",skill\na,q,1,add\na,p,1,add; times", "'add; times' is read as one skill"),
    ],
)
def test_what_may_be_misread_gets_a_note(read, table, note):
    (only,) = read(HEADER + table).notes
    assert note in only


def test_a_role_that_is_turned_off_gets_no_note(read):
    assert not read(f"{HEADER},Class\na,q,1,7B", columns={"class": ""}).notes


def test_a_zone_that_datashop_names_and_no_one_knows_gets_a_note(read):
    header = "Anon Student Id,Problem Name,Outcome,Time,Time Zone\n"
    assert "--time-zone" in read(header + "s,p,CORRECT,2024-03-14 09:00,EDT").notes[0]


def test_ankis_own_table_and_a_german_moodle_are_recognised(read):
    log = read("id,cid,usn,ease,ivl,lastIvl,factor,time,type\n1710406800000,15,0,1,1,0,0,4000,0\n")
    assert [(row.answer, row.time, row.duration) for row in log.rows()] == [
        (Answer("15", 0.0), datetime(2024, 3, 14, 9, tzinfo=UTC), 4)
    ]
    log = read("Nachname;E-Mail-Adresse;Bewertung/4,00;F 1 /4,00\nA;a@x.example;1,00;1,00\n")
    assert (log.format, scores(log)) == ("moodle", [0.25])
    assert read(f"{HEADER},Week 3/4\na,q,1,x\n").format == "delimited"
