"""The tables that concept courses are made from: examples with features, or a crowd's labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, finding, first_few, quote
from tutelage.formats.examples.features import as_category, is_missing, read_features, read_numbers
from tutelage.formats.tables.loaded import LoadedTable, load_table
from tutelage.formats.tables.roles import fold_name, match_roles

_LABEL = "label class target species category"
_PAYLOAD = "payload url image_url"
EXAMPLE_NAMES = {
    "label": _LABEL,
    "id": "id example_id example image_id name filename file",
    "payload": f"{_PAYLOAD} image",
    "explanation": "explanation",
    "difficulty": "difficulty",
    "held_back": "held_back",
}
CROWD_NAMES = {
    "annotator": "annotator_id annotator worker_id worker rater_id rater user_id user",
    "example": "example_id example item_id item task_id task image_id image id",
    "label": f"{_LABEL} answer",
    "truth": "truth gold true_label",
    "payload": _PAYLOAD,
}

_ROW_NUMBERS = re.compile(r"|unnamed0|indexlevel0|index")  # as pandas and R write them


class ExampleTable(NamedTuple):
    """`examples` are as a course file lists them, but for their features."""

    examples: list[dict[str, Any]]
    features: Floats
    feature_names: list[str] | None
    notes: list[str]


class CrowdTable(NamedTuple):
    """`votes` are (annotator, example, label), and `examples` are as in `ExampleTable`."""

    examples: list[dict[str, Any]]
    votes: list[tuple[str, str, str]]
    notes: list[str]


def read_examples(
    path: Path,
    columns: Mapping[str, str],
    ignore: Sequence[str] = (),
    encoding: str | None = None,
    categorical: Sequence[str] = (),
) -> ExampleTable:
    """Every column that has no role, and is not ignored, holds features."""
    table = load_table(path, partial(match_roles, EXAMPLE_NAMES, ["label"], columns), encoding)
    table = table.ignoring([*ignore, *categorical], "label")
    notes, names, features = _role_notes(table), [], []
    for position, name in enumerate(table.names):
        if position in table.positions.values() or name in ignore:
            continue
        if all(map(is_missing, table.columns[position])):
            notes.append(f"the column {quote(name)} is empty, and is left out")
        elif position in (0, len(table.names) - 1) and _ROW_NUMBERS.fullmatch(fold_name(name)):
            notes.append(f"the column {quote(name)} is taken for row numbers, and is left out")
        else:
            if name not in categorical:
                _check_feature_name(name, table.names[table.positions["label"]])
            own, values = read_features(table, position, name in categorical, notes)
            names += own
            features.append(values)
    if not features:
        raise InvalidArgument("no column is left for features; for a crowd's labels, pass --crowd")
    examples = _examples(table, notes)
    notes.append(f"the features are {first_few(names)}")
    return ExampleTable(examples, np.hstack(features), names, notes)


def _role_notes(table: LoadedTable) -> list[str]:
    return [f"the {r} is the column {quote(table.names[at])}" for r, at in table.positions.items()]


def _check_feature_name(name: str, label: str) -> None:
    """Refuse an id or a second label as a feature, since learners could not see it."""
    remedy = f"leave it out with --ignore {quote(name)}, or rename it if it is a feature"
    if fold_name(name) in map(fold_name, CROWD_NAMES["annotator"].split()):
        raise InvalidArgument(f"{quote(name)} looks like an annotator; pass --crowd, or {remedy}")
    if fold_name(name) in _LABEL.split():
        taken = f"{quote(label)} is taken for that (--column label=NAME picks another)"
        raise InvalidArgument(f"{quote(name)} looks like a label, and {taken}; {remedy}")
    if re.search(r"([\W_][iI][dD]|[a-z]I[dD])$", name):
        raise InvalidArgument(f"{quote(name)} looks like an id; {remedy}")


def _labels(table: LoadedTable, role: str, notes: list[str]) -> list[str]:
    """A column of classes, with notes on those that look like gaps or like one another."""
    texts = table.texts(role, required=role == "label")
    labels = [as_category(unicodedata.normalize("NFC", text)) for text in texts]
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        folded = unicodedata.normalize("NFKC", label).casefold().strip(" .")
        if label and is_missing(folded):
            notes.append(f"{quote(label)} is taken for a class, and not for a missing {role}")
        if (first := spellings.setdefault(folded, label)) != label:
            notes.append(f"{quote(first)} and {quote(label)} are taken for different classes")
    return labels


def _examples(table: LoadedTable, notes: list[str]) -> list[dict[str, Any]]:
    numbered = [f"row-{number + 1}" for number in range(len(table.places))]
    ids = table.texts("id", required=True) if "id" in table.positions else numbered
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        if first.setdefault(name, row) != row:
            cause = f"the id {quote(name)} is on {table.places[first[name]]} too"
            remedy = "pass --column id=NAME, or --crowd for a crowd's labels"
            raise table.fault(row, f"{cause}; {remedy}")
    values: dict[str, Sequence[Any]] = {"id": ids, "label": _labels(table, "label", notes)}
    values |= {role: table.texts(role) for role in ("payload", "explanation")}
    for role in ("difficulty", "held_back"):
        if role in table.positions:
            numbers = np.nan_to_num(read_numbers(table, table.positions[role])[:, 0])
            if len(outside := np.flatnonzero((numbers < 0) | (numbers > 1))):
                raise table.fault(outside[0], f"the {role} must be from 0 to 1")
            values[role] = (numbers != 0 if role == "held_back" else numbers).tolist()
    rows = zip(*values.values(), strict=True)
    return [{key: value for key, value in zip(values, row, strict=True) if value} for row in rows]


def read_crowd(path: Path, columns: Mapping[str, str], encoding: str | None = None) -> CrowdTable:
    """An example's class is its `truth` if it has one, and otherwise the majority's label."""
    needed = ("annotator", "example", "label")
    table = load_table(path, partial(match_roles, CROWD_NAMES, needed, columns), encoding)
    notes = _role_notes(table)
    annotators, ids = (table.texts(role, required=True) for role in needed[:2])
    labels = _labels(table, "label", notes)
    tallies, given = defaultdict[str, Counter[str]](Counter), defaultdict[str, dict[str, str]](dict)
    extras = {"truth": _labels(table, "truth", notes), "payload": table.texts("payload")}
    for row, name in enumerate(ids):
        tallies[name][labels[row]] += 1
        for role, cells in extras.items():
            if cells[row] and (earlier := given[name].setdefault(role, cells[row])) != cells[row]:
                cause = f"the {role} of {quote(name)} was given before as {quote(earlier)}"
                raise table.fault(row, cause)
    examples, tied = [], []
    for name, tally in tallies.items():
        (label, most), *others = tally.most_common(2)
        if "truth" not in given[name] and others and others[0][1] == most:
            tied.append(name)
        else:
            examples.append({"id": name, "label": given[name].pop("truth", label), **given[name]})
    if not examples:
        raise InvalidArgument("the votes on every example are tied; add a column of the truth")
    notes += finding(f"left out {count(len(tied), 'example')} with tied votes", tied)
    return CrowdTable(examples, list(zip(annotators, ids, labels, strict=True)), notes)
