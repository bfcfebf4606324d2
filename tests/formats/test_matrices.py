"""Tables with a row for each learner and a column for each item."""

import pandas as pd
import pytest

import tutelage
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
        '"Q1"\t"Q2"\n"a"\t1\tNA\n"b"\t0\t1\n',
        "pupil,tutored,Q1,Q2\na,1,1,absent\nb,0,0,1\nMax marks,,1,1\n% correct,,0.5,1\n",
        "Student,Q1,Q2\n    Points\xa0Possible,1,1\na,1,\nb,0,1\nMaximum,1,1\n",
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


def test_a_note_says_which_columns_are_items(read):
    notes = read("student,tutored,Q1,Q2\na,1,1,0\nb,0,0,1\n").notes
    assert notes == ["the items are 'Q1', 'Q2'; not read: 'tutored'"]


@pytest.mark.parametrize(
    "text",
    [
        "student,Is 7 prime?,Is 9 prime?\na,Yes,No\nb,No,No\n",
        "Timestamp,Email,Score,Is 7 prime?,Is 9?\n2024-03-14,a@x,2 / 2,TRUE,FALSE\n",
    ],
)
def test_what_pupils_answered_is_not_taken_for_whether_they_were_right(read, text):
    with pytest.raises(InvalidArgument, match="--log-format matrix"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "student,Q1,Q2\nKEY,1,0\na,1,0\nb,0,0\n",
        "student,Q1,Q2\nAnswer key,TRUE,FALSE\na,TRUE,FALSE\nb,FALSE,FALSE\n",
        "name,id,Q1,Q2\nAnswer Key,0,1,0\nAnn,1,1,0\nBo,2,0,0\n",
        "name,id,Q1,Q2\nKey,,1,0\nAnn,1,1,0\nBo,2,0,0\n",
    ],
)
def test_a_matrix_with_an_answer_key_is_refused(read, text):
    with pytest.raises(InvalidArgument, match="line 2: it is an answer key"):
        read(text)


def test_pupils_may_be_called_key_and_max(read):
    assert read("name,id,Q1,Q2\nKey,1,1,0\nMax,2,0,0\n").learners == ["1", "2"]
    assert read("name,email,Q1,Q2\nKey,k@x,1,0\n").learners == [email_digest("k@x")]


def test_an_address_names_a_learner_and_rs_row_number_does_not(read):
    assert read('"",Email,Q1,Q2\n1,a@x,1,0\n').learners == [email_digest("a@x")]


def test_a_bare_matrix_with_ids_keeps_its_first_learner(read):
    log = read("ann,1,0,1\nbo,0,0,1\n", format="matrix")
    assert (log.learners, len(log)) == (["ann", "bo"], 6)


def test_a_q_matrix_may_name_its_skills_and_not_its_items(tmp_path):
    (tmp_path / "q.csv").write_text("add,halve\n1,0\n1,1\n")
    tutelage.convert_course(tmp_path / "q.csv", tmp_path / "q.yaml")
    items = read_course((tmp_path / "q.yaml").read_text()).items
    assert {item.id: item.skills for item in items} == {"Q1": ("add",), "Q2": ("add", "halve")}
