"""A folder of pictures as a table of examples, whose features come from a vision model."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.concepts.course import MAX_EXAMPLES
from tutelage.core.arrays import Floats
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import FailedPrecondition, InvalidArgument
from tutelage.core.wording import count, first_few, quote
from tutelage.formats.examples.labelled import ExampleTable

_SUFFIXES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_AT_ONCE = 16


def read_pictures(
    folder: Path, model: str, on_progress: OnProgress = ignore_progress
) -> ExampleTable:
    """Each subfolder is a class. A picture's id and payload are its path within `folder`."""
    files, notes = find_pictures(folder)
    features = []
    for rows in _embeddings(folder, files, model):
        features.append(rows)
        on_progress(min(len(features) * _AT_ONCE / len(files), 1.0))
    paths = [unicodedata.normalize("NFC", file.as_posix()) for file in files]
    examples = [{"id": path, "label": path.partition("/")[0], "payload": path} for path in paths]
    return ExampleTable(examples, np.vstack(features), None, [*notes, f"{model} gave the features"])


def find_pictures(folder: Path) -> tuple[list[Path], list[str]]:
    """The pictures' paths within the folder, and notes on what is left out."""
    inside = (path.relative_to(folder) for path in _files(folder))
    files = sorted(
        p for p in inside if not any(part.startswith((".", "__MACOSX")) for part in p.parts)
    )
    pictures = [path for path in files if len(path.parts) > 1 and path.suffix.lower() in _SUFFIXES]
    classes = sorted({path.parts[0] for path in pictures})
    if classes and _SPLITS.issuperset(map(str.lower, classes)):
        raise InvalidArgument(
            f"its subfolders {first_few(classes)} are no classes; name one of them instead"
        )
    if len(classes) < 2:
        raise InvalidArgument(
            "it needs a subfolder of pictures for each class, and at least two; a picture's name "
            f"ends in {', '.join(_SUFFIXES)}"
        )
    if len(pictures) > MAX_EXAMPLES:
        raise InvalidArgument(f"it has {len(pictures):,} pictures; the limit is {MAX_EXAMPLES:,}")
    others = [path.as_posix() for path in sorted(set(files) - set(pictures))]
    note = f"left out {count(len(others), 'file')}, as not pictures or in no class's subfolder"
    return pictures, [f"{note}: {first_few(others)}"] if others else []


def _files(folder: Path) -> Iterator[Path]:
    """A class's subfolder may be a link, which `rglob` from the top would not follow."""
    for child in folder.iterdir():
        yield from filter(Path.is_file, child.rglob("*") if child.is_dir() else [child])


def _embeddings(folder: Path, files: Sequence[Path], name: str) -> Iterator[Floats]:
    try:
        import torch
        import transformers
    except ImportError:
        raise FailedPrecondition(
            "pictures need the extra `vision`: pip install '.[vision]'. Serving needs no extra"
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:  # with no pickled weights, and none of the model's own code
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True
        )
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FailedPrecondition(
            f"cannot load the vision model {quote(name)} from a folder or Hugging Face: {cause}"
        ) from None
    for start in range(0, len(files), _AT_ONCE):
        pictures = [open_picture(folder, file) for file in files[start : start + _AT_ONCE]]
        inputs = processor(pictures, return_tensors="pt")
        with torch.inference_mode():
            output = model(**inputs).last_hidden_state
        # A transformer sums a picture up in its first token, and a convolutional network in a map.
        summary = output[:, 0] if output.ndim == 3 else output.mean((2, 3))
        yield summary.double().numpy()


def open_picture(folder: Path, file: Path) -> Any:
    """A picture as a viewer shows it: upright, in 8-bit colour, and on white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(folder / file) as stored:
            picture = ImageOps.exif_transpose(stored)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InvalidArgument(f"{quote(file.as_posix())} cannot be read: {error}") from None
    if picture.mode.startswith(("I", "F")):  # whose greys would be clipped to white
        greys = np.asarray(picture, float)
        picture = Image.fromarray((255 * greys / (greys.max() or 1)).clip(0).astype(np.uint8))
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
