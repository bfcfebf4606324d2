"""A folder of pictures becomes a concept course."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.support.commands import run, run_json
from tutelage import InvalidArgument
from tutelage.formats.courses.course_file import read_course
from tutelage.formats.examples.pictures import find_pictures, open_picture


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"")


def test_each_subfolder_is_a_class(tmp_path):
    touch(tmp_path, "oak/1.JPG", "oak/old/2.png", "elm/1.jpg", "elm/notes.txt", "cover.png")
    touch(tmp_path, "elm/._1.jpg", ".git/logo.png", "__MACOSX/oak/1.jpg")
    pictures, (note,) = find_pictures(tmp_path)
    assert [path.as_posix() for path in pictures] == ["elm/1.jpg", "oak/1.JPG", "oak/old/2.png"]
    assert note.endswith("'cover.png', 'elm/notes.txt'")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/oak/1.jpg", "test/oak/1.jpg"], "are no classes"),
        (["1.jpg", "oak/2.jpg"], "a subfolder of pictures for each class"),
        (["oak/1.jpg", "elm/1.jpg"], "pip install '.[vision]'"),
    ],
)
def test_what_is_lacking_is_named(tmp_path, monkeypatch, names, message):
    monkeypatch.setitem(sys.modules, "transformers", None)
    touch(tmp_path / "trees", *names)
    out = tmp_path / "trees.yaml"
    assert message in run("course", "create", tmp_path / "trees", "--out", out, status=1).stderr
    assert not out.exists()


def test_a_picture_is_read_as_a_viewer_shows_it(tmp_path):
    def pixels(name):
        return np.asarray(open_picture(tmp_path, Path(name)))

    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (4, 2)).save(tmp_path / "phone.jpg", exif=turned)
    assert pixels("phone.jpg").shape == (4, 2, 3)
    Image.new("RGBA", (1, 1), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert pixels("clear.png").tolist() == [[[255, 255, 255]]]
    Image.fromarray(np.array([[0, 1000, 5000]], np.uint16)).save(tmp_path / "scan.png")
    assert pixels("scan.png")[0, :, 0].tolist() == [0, 51, 255]
    touch(tmp_path, "empty.png")
    with pytest.raises(InvalidArgument, match=r"'empty\.png' cannot be read"):
        pixels("empty.png")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_model_tells_shapes_apart_whatever_their_colour_and_place(tmp_path):
    pytest.importorskip("transformers", reason="the extra `vision` is not installed")
    rng = np.random.default_rng(0)
    for shape in ("ellipse", "rectangle"):
        (tmp_path / "shapes" / shape).mkdir(parents=True)
        for number in range(20):
            picture, corner = Image.new("RGB", (96, 96), "white"), rng.integers(10, 40, 2)
            box, colour = (*corner, *(corner + rng.integers(25, 45))), rng.integers(0, 200, 3)
            getattr(ImageDraw.Draw(picture), shape)(box, fill=tuple(colour.tolist()))
            picture.save(tmp_path / "shapes" / shape / f"{number}.png")
    out = tmp_path / "shapes.yaml"
    made = run_json("course", "create", tmp_path / "shapes", "--out", out)
    assert (made["classes"], made["examples"]) == (["ellipse", "rectangle"], 40)
    examples = {example.id: example for example in read_course(out.read_text()).examples}
    shown = [examples[name] for name in run_json("plan", out, "--length", 4)["examples"]]
    for example in examples.values():
        nearest = min(
            shown, key=lambda x, to=example.features: np.linalg.norm(np.subtract(x.features, to))
        )
        assert (nearest.label, example.payload) == (example.label, example.id)
