"""The Python API for skills models with no server: fit, predict, evaluate, save and load."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from tutelage.core.errors import InvalidArgument
from tutelage.core.metrics import Scores
from tutelage.core.releases import Model
from tutelage.formats.files.text import naming
from tutelage.formats.logs.options import DateOrder, LogOptions, TimeUnit
from tutelage.formats.logs.reader import read_frame, read_log
from tutelage.formats.model_file import ModelFile
from tutelage.formats.tables.containers import is_pandas
from tutelage.offline.skills import batch, cross_validation
from tutelage.offline.skills.cross_validation import CrossValidation, Split
from tutelage.skills.bkt import THRESHOLD
from tutelage.skills.diagnostics import SkillDiagnosis, diagnose, discovered_skills
from tutelage.skills.suggestions import Suggestions

Data = Any
"""A path, a pandas or polars frame, or a `Log`."""

_FLAGS = (
    (r"--column (\w+)=(NAME)?", r"Log(..., columns={'\1': '\2'})"),
    (r"--date-order ([\w-]+)", r"Log(..., date_order='\1')"),
    (r"--skip-bad-rows", "Log(..., skip_bad_rows=True)"),
    (r"--as-learner( ID)?", "Log(..., learner=...)"),
    (r"--item-prefix TEXT", "Log(..., item_prefix=...)"),
    (r"--sheet( NAME)?", "Log(..., sheet=...)"),
    (r"--max-score( N)?", "Log(..., max_score=...)"),
    (r"--time-unit (\w+)", r"Log(..., time_unit='\1')"),
    (r"--log-format matrix", "Log(..., format='matrix')"),
    (r"--time-zone", "time_zone"),
    (r"--log-format", "format"),
    (r"--column", "columns"),
    (r"--pass-score", "pass_score"),
)


def _in_python(message: str) -> str:
    for flag, argument in _FLAGS:
        message = re.sub(flag, argument, message)
    return message


@contextmanager
def _naming_arguments() -> Iterator[None]:
    """Where an error's remedy is a flag of the command line, name the argument instead."""
    try:
        yield
    except InvalidArgument as error:
        raise InvalidArgument(_in_python(str(error)), error.field) from None


def _warn(messages: list[str]) -> None:
    for message in messages:
        warn(_in_python(message), stacklevel=3)


class Log:
    """Answers from a path or a frame, read once. A frame is never changed.

    Args:
        columns: For a role such as "learner", the name of its column, if that is not a usual one.
        time_unit: What times count, if they are numbers from some other start than 1970.
        time_zone: The zone of times that name none.
        format: The kind of export, such as "plain", if it is not to be recognised.
        learner: Whose log it is, if it names no one.
        max_score: What the scores are out of, if they are marks.

    Attributes:
        notes: What was skipped, merged or assumed.
    """

    def __init__(
        self,
        data: Data,
        *,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        time_zone: str = "UTC",
        time_unit: TimeUnit | None = None,
        encoding: str | None = None,
        format: str | None = None,
        sheet: str | None = None,
        learner: str = "",
        item_prefix: str = "",
        skip_bad_rows: bool = False,
        max_score: float | None = None,
    ) -> None:
        if date_order not in (None, "day-first", "month-first"):
            raise InvalidArgument("date_order is 'day-first' or 'month-first'")
        if time_unit not in (None, "seconds", "milliseconds"):
            raise InvalidArgument("time_unit is 'seconds' or 'milliseconds'")
        if not isinstance(columns or {}, Mapping):
            raise InvalidArgument("columns maps each role to the name of its column")
        names = {role: "" if name is None else str(name) for role, name in (columns or {}).items()}
        options = LogOptions(
            columns=names,
            date_order=date_order,
            time_zone=str(time_zone),
            time_unit=time_unit,
            encoding=encoding,
            format=format,
            sheet=sheet,
            learner=str(learner),
            item_prefix=str(item_prefix),
            skip_bad_rows=skip_bad_rows,
            max_score=max_score,
        )
        with _naming_arguments():
            if isinstance(data, str | PathLike):
                self._answers = read_log(Path(data).expanduser(), options)
            else:
                self._answers = read_frame(data, options)
        self._index = data.index if is_pandas(data) else None
        self.notes = tuple(map(_in_python, self._answers.notes))

    def __len__(self) -> int:
        return len(self._answers)


def _log(data: Data) -> Log:
    return data if isinstance(data, Log) else Log(data)


class FittedModel:
    """A fitted skills model, as `fit` and `load` return it.

    Attributes:
        warnings: Messages from reading the log and from the fit. They are not saved.
    """

    def __init__(self, file: ModelFile, warnings: tuple[str, ...] = ()) -> None:
        self._file, self._parameters = file, batch.parameters_of(file.model)
        self.warnings = warnings

    def __repr__(self) -> str:
        return f"<FittedModel {self.name}, {len(self._parameters.skills):,} skills>"

    @property
    def name(self) -> str:
        """The model's name. After `auto`, it is the one that was chosen."""
        return self._file.model.name

    @property
    def model(self) -> Model:
        """The model in the form that `Client.publish_release` takes."""
        return self._file.model

    def predict(self, data: Data) -> Any:
        """A frame with a row for each answer that is evidence, predicted from earlier ones alone.

        For a pandas frame it is one too, on the same index, and otherwise it is a polars frame.
        """
        log = _log(data)
        answers = log._answers
        graded = batch.grade(answers, self._file.pass_score)
        predictions, gaps = (
            batch.predict(self._file, graded),
            batch.Gaps.between(self._file, graded),
        )
        _warn(gaps.lacking)
        table, items = graded.table, graded.course.items
        new_skills, new_items = set(gaps.skills), set(gaps.items)
        fitted = [new_skills.isdisjoint(i.skills) and i.id not in new_items for i in items]
        columns = {
            "row": answers.column("line")[graded.rows],
            "learner": np.array(answers.learners, object)[table.learner],
            "item": np.array([item.id for item in items], object)[table.item],
            "correct": graded.correct,
            **{
                name: values for name, values in predictions._asdict().items() if values is not None
            },
            "fitted": np.array(fitted)[table.item],
        }
        order = np.argsort(columns["row"], kind="stable")
        columns = {name: values[order] for name, values in columns.items()}
        if log._index is None:
            import polars

            return polars.DataFrame(columns)
        import pandas

        return pandas.DataFrame(columns, index=log._index[columns["row"]])

    def evaluate(self, data: Data) -> Scores:
        """Score `predict`'s predictions, all pooled, and what a course would call mastered."""
        graded = batch.grade(_log(data)._answers, self._file.pass_score)
        _warn(batch.Gaps.between(self._file, graded).warnings)
        return batch.evaluate(self._file, graded)

    def diagnose(self, threshold: float = THRESHOLD) -> list[SkillDiagnosis]:
        """Each skill's parameters, and how much data they rest on."""
        return diagnose(self._parameters, threshold)

    def discovered_skills(self) -> dict[str, str]:
        """Each item's skill as `bkt-s` or `bkt-fis` found it. Empty for other models."""
        return discovered_skills(self._parameters)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, as `tutelage fit` does."""
        self._file.write(Path(path).expanduser())


def fit(
    data: Data,
    model: str = "bkt",
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    pass_score: float = 1.0,
    threads: int | None = None,
) -> FittedModel:
    """Fit a model to every learner. `settings` has the keys of a course file's `fitting`."""
    plan, log = batch.Plan(model, seed, settings or {}, threads), _log(data)
    with _naming_arguments():
        file, warnings = batch.fit(batch.grade(log._answers, pass_score), plan)
    return FittedModel(file, log.notes + warnings)


def load(path: str | PathLike[str]) -> FittedModel:
    """Read a model file. It is JSON, so reading it runs no code."""
    file = ModelFile.read(Path(path).expanduser())
    with naming(Path(path)):
        return FittedModel(file)


def cross_validate(
    data: Data,
    model: str = "bkt",
    *,
    by: Split = "learner",
    folds: int = 5,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    pass_score: float = 1.0,
    threads: int | None = None,
) -> CrossValidation:
    """Score a model on learners that it did not train on, or on answers later than it did."""
    plan = batch.Plan(model, seed, settings or {}, threads)
    with _naming_arguments():
        graded = batch.grade(_log(data)._answers, pass_score)
        return cross_validation.cross_validate(graded, plan, by, folds)


def suggest(data: Data, *, seed: int = 0, pass_score: float = 1.0) -> Suggestions:
    """Prerequisites and similar skills that a log points to. Nothing is applied."""
    return batch.suggest(batch.grade(_log(data)._answers, pass_score), seed)
