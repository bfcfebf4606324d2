"""Categories and missing cells in a table of examples."""

import re

import polars as pl
import pytest

from tests.support.commands import run, run_json
from tutelage import InvalidArgument
from tutelage.formats.examples.labelled import read_examples


@pytest.fixture
def read(tmp_path):
    def read(cells, **options):
        rows = "".join(f'"{cell}",{"ab"[n % 2]}\n' for n, cell in enumerate(cells))
        (tmp_path / "table.csv").write_text("x,label\n" + rows)
        return read_examples(tmp_path / "table.csv", {}, **options)

    return read


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "?", "null", "#N/A"])
def test_a_missing_number_is_the_median_and_a_missing_category_the_average(read, gap):
    found = read([1, gap, 2, 30])
    assert found.features.tolist() == [[1], [2], [2], [30]]
    assert "1 missing cell, from line 3 on" in "".join(found.notes)
    assert read(["[1, 5]", gap, "[3, 7]"]).features.tolist() == [[1, 5], [2, 6], [3, 7]]
    found = read(["Red", "blue", gap, "red", "RED"])
    assert found.feature_names == ["x=blue", "x=Red"]
    assert found.features.tolist() == [[0, 1], [1, 0], [0.25, 0.75], [0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("cells", "options", "names"),
    [
        (["yes", "no", "maybe"], {}, ["x=maybe", "x=no", "x=yes"]),
        (["yes", "no", ""], {}, ["x"]),
        (["2", "4", "more"] * 4, {}, ["x=2", "x=4", "x=more"]),
        (["1.0", "2.0", "1"], {"categorical": ["x"]}, ["x=1", "x=2"]),
    ],
)
def test_what_counts_as_categories(read, cells, options, names):
    assert read(cells, **options).feature_names == names


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, 2] * 10 + ["l"], "line 22: the column 'x' holds 'l'"),
        (["12 kg", "3 kg", "7 kg"], "--categorical 'x'"),
        ([f"seen by {'a' * n}" for n in range(30)], "--ignore 'x'"),
        (["setosa", "virginica"] * 5, "'x' is the label in other words"),
        (["setosa", "virginica"] * 5 + ["", "NA"], "'x' is the label in other words"),
        (["inf", 1], "holds 'inf'"),
        (["[1 nan]", "[2 nan]"], "all lack the same value"),
    ],
)
def test_typos_units_and_free_text_are_no_categories(read, cells, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        read(cells)


def test_a_mixed_table_makes_the_same_course_from_csv_and_parquet(tmp_path):
    frame = pl.DataFrame(
        {
            "cap": ["red", "brown", None, "brown", "red", "white"] * 8,
            "height": [None if n == 5 else 3.5 + n % 7 for n in range(48)],
            "label": ["poisonous", "edible"] * 24,
        }
    )
    frame.write_csv(tmp_path / "a.csv")
    frame.write_parquet(tmp_path / "b.parquet")
    for source in ("a.csv", "b.parquet"):
        out = ("--out", tmp_path / f"{source}.yaml", "--id", "fungi")
        assert "has the categories" in run("course", "create", tmp_path / source, *out).stderr
    assert (tmp_path / "a.csv.yaml").read_text() == (tmp_path / "b.parquet.yaml").read_text()
    assert len(run_json("plan", tmp_path / "a.csv.yaml", "--length", 4)["examples"]) == 4
