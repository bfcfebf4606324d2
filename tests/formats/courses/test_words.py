"""A spreadsheet of words becomes a vocabulary course."""

import re

import pytest

from tests.support.commands import run, run_json
from tutelage import InvalidArgument, Stop, Teach, convert_course
from tutelage.formats.courses.course_file import read_course

CLEAN = "word,meaning,picture\nperro,dog,dog.png\ngato,cat,cat.png\nniño,child,\n"


@pytest.fixture
def convert(tmp_path):
    def run(table, encoding="utf-8", **options):
        source, out = tmp_path / "words.csv", tmp_path / "spanish.yaml"
        source.write_text(table, encoding)
        done = convert_course(source, out, force=True, **options)
        return read_course(out.read_text()), "\n".join(done.notes)

    return run


def test_the_course_can_be_applied_and_passed(client, address, tmp_path):
    (tmp_path / "words.csv").write_text(CLEAN)
    out = tmp_path / "converted-words.yaml"
    said = run("course", "convert", tmp_path / "words.csv", "--out", out)
    assert "3 words, 3 images" in said.stdout
    name = run_json("course", "apply", out, "--address", address)["course"]["id"]
    meanings, known = {"dog.png": "dog", "cat.png": "cat", "child": "child"}, {}
    action = client.next_action(name, "ada").action
    while not isinstance(action, Stop):
        if isinstance(action, Teach):
            known[action.word.id], done = meanings[action.image.payload], action.taught()
        else:
            done = action.taken({word.id: known.get(word.id, False) for word in action.questions})
        action = client.step(name, "ada", done).action
    assert (action.cause, known) == ("mastered", {"perro": "dog", "gato": "cat", "niño": "child"})


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (
            "Week 1\n\nTerm;Definition;Image URL\nperro;dog;dog.png\ngato;cat;cat.png\nniño;child;",
            {},
        ),
        (CLEAN.replace("ñ", "n\u0303") + "perro,dog,\n", {"encoding": "utf-16"}),
        (CLEAN.replace("word,meaning", "es,en"), {"columns": {"word": "es", "meaning": "en"}}),
        (re.sub(r"(?m)^(?=.)", "1,x,", CLEAN).replace("1,x,word", "id,topic,word"), {}),
    ],
)
def test_tables_as_people_save_them_give_one_course(convert, table, options):
    assert convert(table, **options)[0] == convert(CLEAN)[0]


def test_rows_share_pictures_and_meanings(convert):
    long = "https://example.org/" + "x" * 600
    rows = f"can,dog,\nperro,dog,pets.png\ngato,cat,pets.png\ngato,cat,{long}\nno,null,\n"
    course, notes = convert("word,meaning,picture\n" + rows)
    assert [(w.id, w.means) for w in course.words][:2] == [("can", "dog"), ("perro", "dog")]
    assert {image.payload: image.concepts for image in course.images} == {
        "pets.png": {"dog": 0.5, "cat": 0.5},
        long: {"cat": 1},
        "null": {"null": 1},
    }
    assert "shown as text: 'null'" in notes


def test_lessons_are_kept_and_long_ones_split(convert):
    rows = "".join(f"w{n},m{n},{'big' if n < 35 else 'small'}\n" for n in range(40))
    course, notes = convert("word,meaning,unit\n" + rows)
    assert [course.words[n].lesson for n in (9, 34, 35)] == [
        "big (part 1)",
        "big (part 4)",
        "small",
    ]
    assert "'big'" in notes


def test_items_about_words_are_still_a_skills_course(convert):
    assert convert("item,skill,word,meaning\nq1,nouns,perro,dog\n")[0].kind == "skills"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN + "gato,jack,\n", "line 5: 'gato' means 'jack' here, and 'cat' above"),
        (CLEAN + "sol,,\n", "line 5: the meaning is empty"),
        (CLEAN + f"sol,{'x' * 600},\n", "line 5: the meaning has 600 bytes"),
        ("word,meaning\nperro,dog\n", "at least two meanings"),
        ("es,en\nperro,dog\n", "--column word=NAME --column meaning=NAME"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(convert, table, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        convert(table)
