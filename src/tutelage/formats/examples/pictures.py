"""A folder of pictures as a table of examples, whose features come from a vision model."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.concepts.course import MAX_EXAMPLES
from tutelage.core.arrays import Floats
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import FailedPrecondition, InvalidArgument
from tutelage.core.wording import count, finding, first_few, quote
from tutelage.formats.examples.labelled import ExampleTable

_SUFFIXES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_AT_ONCE = 16


def read_pictures(
    folder: Path, model: str, on_progress: OnProgress = ignore_progress
) -> ExampleTable:
    """Each subfolder is a class. A picture's id and payload are its path within `folder`."""
    files, notes = find_pictures(folder)
    features = np.vstack(list(_embeddings(folder, files, model, on_progress)))
    paths = [unicodedata.normalize("NFC", file.as_posix()) for file in files]
    examples = [{"id": path, "label": path.partition("/")[0], "payload": path} for path in paths]
    return ExampleTable(examples, features, None, [*notes, f"{model} gave the features"])


def find_pictures(folder: Path) -> tuple[list[Path], list[str]]:
    """The pictures' paths within the folder, and notes on what is left out."""
    found = folder.glob("*"), *(child.rglob("*") for child in folder.iterdir())  # through links
    inside = (path.relative_to(folder) for path in chain(*found) if path.is_file())
    files = sorted(p for p in inside if not re.search(r"(^|/)(\.|__MACOSX)", p.as_posix()))
    pictures = [path for path in files if len(path.parts) > 1 and path.suffix.lower() in _SUFFIXES]
    classes = sorted({path.parts[0] for path in pictures})
    if classes and _SPLITS.issuperset(map(str.lower, classes)):
        raise InvalidArgument(f"its subfolders {first_few(classes)} are no classes; name one")
    if len(classes) < 2:
        rest = f"and at least two; a picture's name ends in {', '.join(_SUFFIXES)}"
        raise InvalidArgument(f"it needs a subfolder of pictures for each class, {rest}")
    if len(pictures) > MAX_EXAMPLES:
        raise InvalidArgument(f"it has {len(pictures):,} pictures; the limit is {MAX_EXAMPLES:,}")
    others = [path.as_posix() for path in sorted(set(files) - set(pictures))]
    note = f"left out {count(len(others), 'file')}, as not pictures or in no class's subfolder"
    return pictures, finding(note, others)


def _embeddings(folder: Path, files: list[Path], name: str, tell: OnProgress) -> Iterator[Floats]:
    try:
        import torch
        import transformers
    except ImportError:
        raise FailedPrecondition("pictures need an extra: pip install '.[vision]'") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:  # with no pickled weights, and none of the model's own code
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True
        )
    except (OSError, ValueError) as error:
        cause = "from a folder or Hugging Face: " + str(error).partition("\n")[0]
        raise FailedPrecondition(f"cannot load the vision model {quote(name)} {cause}") from None
    for start in range(0, len(files), _AT_ONCE):
        pictures = [open_picture(folder, file) for file in files[start : start + _AT_ONCE]]
        inputs = processor(pictures, return_tensors="pt")
        with torch.inference_mode():
            output = model(**inputs).last_hidden_state
        # A transformer sums a picture up in its first token, and a convolutional network in a map.
        summary = output[:, 0] if output.ndim == 3 else output.mean((2, 3))
        yield summary.double().numpy()
        tell((start + len(pictures)) / len(files))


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
