"""Exports with several answers in a row: quizzes' reports and pyKT's sequences."""

from datetime import UTC, datetime

import pytest

from tests.formats.test_dialects import EXPORTS
from tests.formats.test_matrices import marks
from tutelage import InvalidArgument
from tutelage.core.ids import email_digest
from tutelage.formats.tables import separated


def test_canvas_gives_question_ids_attempts_and_no_names(read):
    text = (EXPORTS / "canvas-student-analysis.csv").read_text()
    log = read(text + "Pupil Two,42,S42,7B,3,,2024-05-06 09:30:00 UTC,2,,,9.5,1.0,0,1,1.0\n")
    assert marks(log)[-2:] == [("42", "812", 0), ("42", "812", 0.5)]
    assert [row.answer.attempt for row in log.rows()] == [1, 1, 1, 1, 2]


def new_quiz(total, *rows):
    questions = ",".join(f"ItemID,ItemType,{text},EarnedPoints,Status" for text in ("Add", "Halve"))
    lines = (
        f"Ann,{who},S{who},2024-05-06 09:30:00 UTC,1,"
        + "".join(f"{who}{at},choice,x,{mark},Graded," for at, mark in enumerate(earned))
        + str(total)
        for who, earned in enumerate(rows, 1)
    )
    return "\n".join([f"Name,ID,SISID,Submitted,Attempt,{questions},PointsPossible", *lines])


@pytest.mark.parametrize(
    ("text", "options", "scores"),
    [
        (new_quiz(5, (1, 2), (0, 4)), {}, [1, 0.5, 0, 1]),
        (new_quiz(2, (1, 0), (0, 0)), {}, [1, 0, 0, 0]),
        (new_quiz(8, (1, 2), (0, 4)), {"max_score": 4}, [0.25, 0.5, 0, 1]),
    ],
)
def test_a_new_quizs_maxima_come_from_its_total(read, text, options, scores):
    who, items = "1122", ["Add", "Halve"] * 2
    assert marks(read(text, **options)) == list(zip(who, items, scores, strict=True))


def test_a_new_quiz_whose_maxima_are_in_doubt_names_the_flag(read):
    with pytest.raises(InvalidArgument, match="--max-score"):
        read(new_quiz(8, (1, 2), (0, 4)))


def test_google_forms_reads_untitled_questions_padded_titles_and_extra_credit(read):
    questions = ",".join(f"{q},{q} [Score],{q} [Feedback]" for q in ("Add ", ""))
    log = read(f"Timestamp,Username,{questions}\n2024/05/06 9:10,a@x,3,2.00 / 1,,4,0.00 / 1,")
    assert [row[1:] for row in marks(log)] == [("Add", 1), ("Untitled", 0)]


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
        ("Iniciado em", "14 março 2024  09:00 AM"),
    ],
)
def test_moodle_is_read_in_other_languages(read, started, cell):
    log = read(f"Email;{started};F 1 /2,00;F 2b /1,00;F 3 /1,00\na@x;{cell};1,00;1,00;offen\n")
    assert [row[1:] for row in marks(log)] == [("Q1", 0.5), ("Q2b", 1)]
    assert log.period()[0] == datetime(2024, 3, 14, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "header",
    [
        "Email address,Q. 1 /2.00,Q. 2a /1.00",
        "Email.address,Q..1..2.00,Q..2a..1.00",
        "email_address,q_1_2_00,q_2a_1_00",
        "Адрес электронной почты,В. 1 /2.00,В. 2a /1.00",  # noqa: RUF001
    ],
)
def test_moodle_is_read_with_an_escaped_penalty_and_as_r_renames_it(read, header):
    who = email_digest("a@x")
    assert marks(read(f"{header}\na@x,1.00,'-0.33\n")) == [(who, "Q1", 0.5), (who, "Q2a", 0)]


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


def test_pykts_repeat_joins_its_answer_across_windows_and_batches(read, monkeypatch):
    monkeypatch.setattr(separated, "CELLS_AT_ONCE", 7)
    log = read("uid,questions,concepts,responses,is_repeat\n7,4,1,0,0\n7,4,2,0,1\n7,4,1,0,0\n")
    assert (len(log), log.item_skills) == (2, {"4": ["1", "2"]})
