"""Exports of other systems. The files in exports/ are made up, in the shapes of real ones."""

import json
from datetime import UTC, datetime
from hashlib import sha1
from pathlib import Path

import pytest

from tests.support.commands import run, run_json
from tutelage import Answer, InvalidArgument

EXPORTS = Path(__file__).with_name("exports")
NINE = datetime(2024, 3, 14, 9, tzinfo=UTC)


def said(log):
    return [(row.learner, row.answer) for row in log.rows()]


@pytest.mark.parametrize(
    ("name", "expected"), json.loads((EXPORTS / "expected.json").read_bytes()).items()
)
def test_an_export_needs_no_flags(name, expected):
    if "error_names" in expected:
        error = run("inspect", EXPORTS / name, status=1).stderr
        assert expected["error_names"] in error
        assert "--" in error
    else:
        assert expected.items() <= run_json("inspect", EXPORTS / name).items()


def test_every_row_is_accounted_for_by_line():
    found = run_json("inspect", EXPORTS / "assistments.csv")
    assert found["rows"] == {"kept": 10, "merged": 3, "skipped": 1}
    lines = [(finding["fate"], finding["lines"]) for finding in found["findings"]]
    assert lines == [("merged", "7,9-10"), ("skipped", "15")]


def test_assistments_gives_classes_durations_and_collapsed_skills(read):
    log = read(
        "order_id,user_id,problem_id,original,correct,ms_first_response,student_class_id,type,"
        "skill_id,hint_count\n9,s,b,1,1,-40,c,MasterySection,1_13,2\n8,s,a,1,0,1500,c,x,2,0\n"
    )
    assert [(r.answer, r.duration) for r in log.rows()] == [
        (Answer("a", 0.0), 1.5),
        (Answer("b", 1.0), None),
    ]
    assert (log.item_skills["b"], log.learner_classes) == (["1", "13"], {"s": "c"})


def test_assistments_of_2017_has_no_scaffolds_and_counts_its_retries(read):
    log = read((EXPORTS / "assistments-2017.csv").read_text())
    answers = [Answer("101", 0.0), Answer("103", 0.0), Answer("103", 1.0, attempt=2)]
    assert said(log) == [("8", answer) for answer in answers]


def test_datashop_steps_merge_by_row_and_keep_no_row_as_an_id(read):
    log = read(
        "Row\tAnon Student Id\tProblem Name\tStep Name\tFirst Transaction Time\tFirst Attempt\t"
        "Hints\tKC (Single-KC)\tKC (Mine)\n"
        '1\ts\tp\t"x\t3/4/24 09:00\tcorrect\t2\tone\ta\n'
        '1\ts\tp\t"x\t3/4/24 09:00\tcorrect\t2\tone\tb\n'
        '2\ts\tp\ty"\t3/4/24 09:00\thint\t1\tone\ta\n'
    )
    assert said(log) == [("s", Answer('p / "x', 1.0)), ("s", Answer('p / y"', 0.0, hints=1))]
    assert log.item_skills['p / "x'] == ["a", "b"]
    assert {(row.event_id, row.time.month) for row in log.rows()} == {("", 3)}


def test_a_transaction_is_in_its_own_time_zone(read):
    (row,) = read(
        "Transaction Id\tAnon Student Id\tTime\tTime Zone\tDuration (sec)\tProblem Name\tOutcome\n"
        "t\ts\t2024-03-14 05:00:00\tAmerica/New_York\t7\tp\tCORRECT\n"
    ).rows()
    assert (row.time, row.duration, row.event_id) == (NINE, 7, "t")


def test_moodle_keeps_no_name_or_address(read):
    text = (
        "Last name,First name,ID number,Email address,Status,Started,Q. 1 /2.00,Q. 2 /1.00\n"
        "Surname,Given,,Given@school.example,Finished,14 March 2024 9:00 AM,1.00,-0.25\n"
        "Other,Pupil,007,p@school.example,Finished,14 March 2024 9:00 AM,2.00,Requires grading\n"
    )
    digest = sha1(b"mailto:given@school.example").hexdigest()
    assert said(read(text, item_prefix="w1 ")) == [
        (digest, Answer("w1 Q1", 0.5)),
        (digest, Answer("w1 Q2", 0.0)),
        ("007", Answer("w1 Q1", 1.0)),
    ]
    with pytest.raises(InvalidArgument, match="--column learner=NAME"):
        read("Surname,First name,Q. 1 /1.00\nA,B,1\n")


def test_xapi_in_an_envelope_with_a_void_and_a_skill_extension(read):
    def statement(name, verb, thing, **more):
        actor = {"name": "A Name", "mbox": "mailto:a@school.example"}
        return {
            "id": name,
            "actor": actor,
            "verb": {"id": f"v/{verb}"},
            "object": {"id": thing},
        } | more

    result = {"score": {"raw": 3, "min": 1, "max": 5}, "duration": "PT1M2.5S"}
    statements = [
        statement("1", "answered", "q", result=result, context={"extensions": {"kc": ["a", "b"]}}),
        statement("2", "answered", "q", result={"success": True}),
        statement("3", "voided", "2"),
    ]
    text = json.dumps({"statements": statements, "more": ""}, indent=1)
    log = read(text, columns={"skill": "context.extensions.kc"})
    assert said(log) == [(sha1(b"mailto:a@school.example").hexdigest(), Answer("q", 0.5))]
    assert (next(log.rows()).duration, log.skills) == (62.5, ["a", "b"])


def test_caliper_credits_the_assignee_and_not_the_marker(read):
    def grade(name, assignee, assignable):
        attempt = {"id": f"a{name}", "assignee": assignee, "assignable": assignable, "count": 2}
        return {
            "id": name,
            "type": "GradeEvent",
            "action": "Graded",
            "actor": {"id": "marker"},
            "object": attempt,
            "generated": {"scoreGiven": 1, "maxScore": 4},
            "group": "c",
            "eventTime": "2024-03-14T09:00:00.000Z",
        }

    events = [
        grade("1", {"id": "s", "name": "A Name"}, {"id": "q", "type": "AssessmentItem"}),
        grade("2", "t", "q"),
        grade("3", "s", {"id": "quiz", "type": "Assessment"}),
        {"type": "NavigationEvent", "actor": "s", "object": "page"},
    ]
    log = read("\n".join(json.dumps({"sensor": "x", "data": [event]}) for event in events))
    assert said(log) == [(learner, Answer("q", 0.25, attempt=2)) for learner in "st"]
    assert (log.learner_classes["t"], log.period()[0]) == ("c", NINE)


def test_only_the_lowest_rating_of_a_card_is_a_lapse(read):
    rows = "".join(f"07,{rating},{1710406800000 + rating},2500\n" for rating in range(5))
    log = read("card_id,review_rating,review_time,review_duration\n" + rows, learner="s")
    assert said(log) == [("s", Answer("07", score)) for score in (0, 1, 1, 1)]
    assert {row.duration for row in log.rows()} == {2.5}


def test_a_plain_table_is_not_mistaken_for_an_export(read):
    log = read("learner,item,correct,event_id,type,action,event_time\ns,q,1,e,essay,x,1\n")
    assert (log.format, said(log)) == ("delimited", [("s", Answer("q", 1.0))])


@pytest.mark.parametrize("cell", ["45365.375", "20240314090000"])
def test_a_date_may_be_a_number(read, cell):
    assert read(f"learner,item,correct,time\ns,q,1,{cell}\nTotal,,7,").period() == (NINE, NINE)


def test_an_account_is_its_site_and_name_and_a_partial_export_says_so(read):
    statements = list(map(json.loads, (EXPORTS / "xapi.jsonl").read_text().splitlines()))[:1]
    log = read(json.dumps({"statements": statements, "more": "/statements?page=2"}))
    assert log.learners == ["https://school.example|s01"]
    assert "only a part of the export" in log.notes[0]
    log = read(
        json.dumps({"statements": statements, "more": ""}),
        columns={"learner": "actor.account.name"},
    )
    assert (log.learners, log.notes) == (["s01"], [])


def test_a_statement_about_the_parent_of_answered_parts_is_a_total(read):
    text = (EXPORTS / "xapi-multipart-total.jsonl").read_text().replace("GroupActivity", "Activity")
    assert read(text).account.totals() == {"kept": 4, "merged": 0, "skipped": 2}


def test_minus_one_is_no_answer_only_in_pybkts_layout(read):
    with pytest.raises(InvalidArgument, match="'-1' is not an outcome"):
        read("learner,skill,correct\ns,a,1\ns,a,-1\n")
