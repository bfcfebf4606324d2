"""What each kind of course supplies to the class report.

The report is the same page for every kind: learners against topics, who needs help, learning
curves and the model's parameters. A kind's `Reporter` gives the words for its topics, says how far
along a curve a learner is, and explains its own parameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

from tutelage.core.events import Event, Interaction, time_of
from tutelage.core.releases import Model
from tutelage.core.trace import Move, moves_between

UNFITTED = "the model has not been fitted to any answers yet, so it runs on assumed values"

CurvePosition = tuple[str, int]
"""A topic, and a position on the x axis of its learning curve."""
CurveLevels = Iterator[tuple[CurvePosition, float]]


class ReportWords(Struct, frozen=True, kw_only=True):
    """What the page calls things.

    Attributes:
        topic: A skill, class or word, of which `topics` is the plural.
        mastered: A topic that the learner counts as knowing.
        level: The number from 0 to 1 that says how well a topic is known.
        item: What a learner is asked about.
        x: The title of the learning curves' x axis.
    """

    topic: str
    topics: str
    mastered: str
    level: str
    item: str
    x: str


class ReportLayout(Struct, frozen=True, kw_only=True):
    """The ways in which the page differs between kinds. Its script reads these by name.

    Attributes:
        marks_stuck: The grid's key explains the mark for a stuck learner.
        lists_stuck: Stuck learners are counted and listed, instead of those furthest behind.
        plots_errors: Curves show the share of wrong answers, instead of right ones.
        class_means: A class's cell shows its mean level, instead of the share who have mastered.
        parameters_by_topic: The parameter table has a row for each topic, and follows the filters.
        takes_marks: A teacher can mark a topic as mastered, or reopen it.
    """

    marks_stuck: bool = False
    lists_stuck: bool = False
    plots_errors: bool = False
    class_means: bool = False
    parameters_by_topic: bool = False
    takes_marks: bool = False


class Outline(Struct, frozen=True, kw_only=True):
    """What the page shows of a course, apart from its learners.

    Attributes:
        rules: What it takes to be mastered, stuck and so on, as a sentence for each.
        payloads: For each item, example or word.
        choices: The answers that a learner can give in a test.
        titles: For each topic that has one.
        requires: For each topic that has prerequisites.
    """

    rules: Mapping[str, str]
    payloads: Mapping[str, str]
    choices: Sequence[str] = ()
    titles: Mapping[str, str] = {}
    requires: Mapping[str, Sequence[str]] = {}


class Trouble(NamedTuple):
    """A topic, by its index, on which a learner keeps giving wrong answers."""

    topic: int
    wrong: int
    answers: int


class ParameterTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]


class CurveAxis(ABC):
    """Places one learner's answers and levels on the learning curves, an event at a time.

    `before` and `after` are the beliefs on either side of the event.
    """

    origin: ClassVar[int] = 0
    """The x at which every curve starts."""

    @abstractmethod
    def answer_positions(self, before: Any, done: Interaction) -> list[list[CurvePosition]]:
        """Where each of an interaction's outcomes is plotted. It has at least one."""

    @abstractmethod
    def levels(
        self, before: Any, after: Any, event: Event, asked: list[list[CurvePosition]]
    ) -> CurveLevels:
        """Yield the levels that an event led to, given its `answer_positions`.

        The first level that is yielded for a topic must be the one at the origin.
        """


class Reporter(ABC):
    """A kind's part of the report. By default, its parameters are shared by all topics."""

    words: ClassVar[ReportWords]
    layout: ClassVar[ReportLayout]
    meanings: ClassVar[Mapping[str, str]] = {}
    """The parameters to show, each with an explanation."""
    shows_refit_warnings: ClassVar[bool] = True
    """False if `warnings` already finds, from the parameters, whatever a refit warned of."""

    judges_items: ClassVar[bool] = False
    """Whether a topic's items are alike enough for one that stands out to be suspect."""

    @abstractmethod
    def outline(self, model: Any) -> Outline:
        """Describe the course of a model that the kind assembled."""

    @abstractmethod
    def items_asked(self, model: Any, done: Interaction) -> Sequence[str]:
        """The item of each of an interaction's outcomes, or "" if the course does not list it."""

    def troubles(self, model: Any, belief: Any) -> list[Trouble]:
        """The topics on which a learner is stuck, or is struggling and may soon be."""
        return []

    def moves(self, model: Any, before: Any, after: Any, event: Event) -> Sequence[Move]:
        """What an event did to the topics that it was about."""
        return moves_between(model, before, after, time_of(event))

    @abstractmethod
    def axis(self, model: Any) -> CurveAxis:
        """Return a new axis for one learner, under a model that the kind assembled."""

    def warnings(self, course: Any, model: Model) -> list[str]:
        """Return any reasons not to trust the model's parameters."""
        return [] if model.parameters.get("answers") else [UNFITTED]

    def topic_warnings(self, course: Any, model: Model) -> Mapping[str, Sequence[str]]:
        """Those of the `warnings` that concern single topics, by topic."""
        return {}

    def parameter_table(self, course: Any, model: Model) -> ParameterTable:
        meanings = {**self.meanings, "answers": "Answers that these were fitted on"}
        values = model.parameters
        rows = [
            [key, _number(values[key]), text] for key, text in meanings.items() if key in values
        ]
        return ParameterTable(["Parameter", "Value", "Meaning"], rows)


def _number(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " to ".join(map(_number, value))
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
