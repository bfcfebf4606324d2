"""Layouts with several answers in a row: matrices, quizzes' reports and pyKT's sequences."""

from datetime import UTC, datetime

import pandas as pd
import pytest

import tutelage
from tests.formats.test_dialects import EXPORTS
from tutelage import InvalidArgument
from tutelage.core.ids import email_digest
from tutelage.formats.courses.course_file import read_course


def marks(log):
    return [(row.learner, row.answer.item_id, row.answer.score) for row in log.rows()]


@pytest.mark.parametrize(
    "text",
    [
        "Student,Name,Gender,Q1,Q2,Score\na,Ann,1,1,,1\nb,Bo,0,0,1,1\nAverage,,,0.5,1,1\n",
        "Class 7B\n\nID;Q1;Q2;Total\na;TRUE;-;1\nb;FALSE;TRUE;1\n",
        '"","Q1","Q2"\n"a",1,NA\n"b",0,1\n',
    ],
)
def test_a_matrix_has_only_its_columns_of_outcomes_as_items(read, text):
    assert marks(read(text)) == [("a", "Q1", 1), ("b", "Q1", 0), ("b", "Q2", 1)]


def test_a_matrix_may_be_a_frame_or_hold_marks(read):
    assert len(tutelage.Log(pd.DataFrame({"learner": [1, 2], "a": [1, None], "b": [0, 1]}))) == 3
    text = "student,Q1,Q2,Q3\na,1,0,4\nb,0,1,2\n"
    with pytest.raises(InvalidArgument, match=r"line 2: '4' .* --max-score"):
        read(text)
    assert marks(read(text, max_score=4))[2] == ("a", "Q3", 1)


def test_a_long_table_with_unusual_names_is_not_taken_for_a_matrix(read):
    with pytest.raises(InvalidArgument, match=r"--column score=NAME.*--log-format matrix"):
        read("user,prob,ok,hinted\na,p,1,0\na,q,0,1\nb,p,1,0\n")


@pytest.mark.parametrize("gap", [",", "\t", " ", "  "])
def test_a_bare_matrix_and_a_bare_q_matrix_name_the_same_items(read, tmp_path, gap):
    log = read("1 0 NA\n1 0 1\n".replace(" ", gap), format="matrix")
    first, second = log.learners
    assert marks(log)[:3] == [(first, "Q1", 1), (first, "Q2", 0), (second, "Q1", 1)]
    assert read("1 1 1\n", format="matrix").learners != [first]
    (tmp_path / "q.txt").write_text("1 0\n1 1\n0 1\n".replace(" ", gap))
    tutelage.convert_course(tmp_path / "q.txt", tmp_path / "q.yaml")
    items = read_course((tmp_path / "q.yaml").read_text()).items
    assert [(item.id, len(item.skills)) for item in items] == [("Q1", 1), ("Q2", 2), ("Q3", 1)]


def test_a_matrix_with_no_learners_is_read_on_request(read):
    with pytest.raises(InvalidArgument, match="--log-format matrix"):
        read("A,B\n1,0\n1,1\n")
    assert len(read("A,B\n1,0\n1,1\n", format="matrix").learners) == 2


def test_canvas_gives_question_ids_attempts_and_no_names(read):
    text = (EXPORTS / "canvas-student-analysis.csv").read_text()
    log = read(text + "Pupil Two,42,S42,7B,3,,2024-05-06 09:30:00 UTC,2,,,9.5,1.0,0,1,1.0\n")
    assert marks(log)[-2:] == [("42", "812", 0), ("42", "812", 0.5)]
    assert [row.answer.attempt for row in log.rows()] == [1, 1, 1, 1, 2]


def test_google_forms_skips_what_is_not_graded_and_keeps_equal_titles_apart(read):
    questions = ",".join(f"{q},{q} [Score],{q} [Feedback]" for q in ("Name", "Add", "Add", "Why"))
    cells = "Ann,-- / 0,,3,1.00 / 2,,4,0.00 / 1,,so,-- / 5,"
    log = read(f"Timestamp,Username,{questions}\n2024/05/06 9:10:00 PM GMT+1,a@x.example,{cells}")
    who = email_digest("a@x.example")
    assert marks(log) == [(who, "Add", 0.5), (who, "Add (2)", 0)]
    assert log.period()[0] == datetime(2024, 5, 6, 20, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("started", "cell"),
    [
        ("Begonnen am", "14. März 2024  09:00"),
        ("Commencé le", "14 mars 2024 09:00"),
        ("Comenzado el", "14 de marzo de 2024  09:00"),
    ],
)
def test_moodle_is_read_in_other_languages(read, started, cell):
    log = read(f"Email;{started};F 1 /2,00;F 2b /1,00;F 3 /1,00\na@x;{cell};1,00;1,00;offen\n")
    assert [row[1:] for row in marks(log)] == [("Q1", 0.5), ("Q2b", 1)]
    assert log.period()[0] == datetime(2024, 3, 14, 9, tzinfo=UTC)


def test_moodles_missing_id_numbers_are_not_one_learner(read):
    log = read("ID number,Email address,Q. 1 /1.00\nNA,a@x,1\nNA,b@x,0\nNA,NA,0.5\n")
    assert log.learners == [email_digest("a@x"), email_digest("b@x")]


def test_pykts_repeats_are_one_answer_and_its_windows_count_once(read):
    log = read(
        "uid,questions,concepts,responses,timestamps,selectmasks,is_repeat\n"
        '7,"4,4,5","1,2,3_4","0,0,1",NA,"1,1,1","0,1,0"\n'
        '7,"4,5,6","2,3_4,1","0,1,1",NA,"-1,-1,1","1,0,0"\n'
    )
    assert marks(log) == [("7", "4", 0), ("7", "5", 1), ("7", "6", 1)]
    assert log.item_skills == {"4": ["1", "2"], "5": ["3", "4"], "6": ["1"]}
    with pytest.raises(InvalidArgument, match="line 2: its lists"):
        read('uid,concepts,responses\n7,"1,2",1\n')
