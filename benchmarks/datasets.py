"""The public data sets, from the folder that TUTELAGE_DATASETS names."""

import os
import sys
from pathlib import Path

import tutelage

SPLIT = {"assist09-dkt": "csv", "assist09": "tsv", "statics": "tsv"}


def folder() -> Path:
    found = os.environ.get("TUTELAGE_DATASETS")
    return Path(found) if found else sys.exit("Set TUTELAGE_DATASETS; see CONTRIBUTING.md")


def train_and_test(name: str) -> tuple[tutelage.Log, tutelage.Log]:
    train, test = (folder() / name / f"{part}.{SPLIT[name]}" for part in ("train", "test"))
    return tutelage.Log(train), tutelage.Log(test)
