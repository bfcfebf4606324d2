"""Simulated classes part of the way through a term, so that the page has something to show."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec.structs import replace

from tutelage.cli.demos.platform import Platform
from tutelage.client import EventRow
from tutelage.core.actions import Action
from tutelage.core.events import Answer, Event, Interaction
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import Pupil, lesson

SAMPLE = "term"
MISKEYED = "simplify-2"

_ACTIONS = {"7A": 90, "7B": 75, "7C": 60, "7D": 45}  # how far each class has got
_CLASS_SIZE = 24
_A_DAY = 15
_TRAITS = {"pupils": "additive", "init": 0.45, "learn": 0.12, "ability": 1.1}
_NAMES = (
    "Ada Ben Chloe Dev Elif Femi Grace Hugo Ines Jun Kofi Lena "
    "Mateo Nia Omar Priya Quinn Rosa Sami Tara Umar Vera Wei Zoe"
)


def teach_term(platform: Platform, seed: int) -> None:
    """Four classes of the skills course, in which one question has the wrong key."""
    for class_id, actions in _ACTIONS.items():
        _record(platform, class_id, actions, _TRAITS, seed)


def teach_class(platform: Platform, seed: int) -> None:
    """One class of a course of any kind."""
    _record(platform, "7A", 30, {}, seed)


def _record(
    platform: Platform, class_id: str, actions: int, traits: dict[str, object], seed: int
) -> None:
    live = platform.live()
    scenario = live.kind.scenario(live.course, live.bundle, traits, None)
    for number, first_name in enumerate(_NAMES.split()[:_CLASS_SIZE]):
        name = f"{first_name} {chr(ord('A') + (7 * number + 5 * ord(class_id[-1])) % 23)}."
        stream = RandomStream(f"{seed} {name}", 0)
        pupil = _Marked(scenario.pupil(stream))
        events = [event for _, event in lesson(live.model, live.teacher, pupil, name, actions)]
        rows: list[EventRow] = [
            (name, e, class_id) for e in _dated(events, stream.generator("pace"))
        ]
        for receipt in platform.client.record_batch(platform.course, rows):
            if receipt.error:
                raise receipt.error


def _dated(events: list[Event], rng: np.random.Generator) -> Iterator[Event]:
    """Spread a log over daily sessions, of which the last was yesterday."""
    morning = datetime.now(UTC).replace(hour=9, minute=0, second=0, microsecond=0)
    for position, event in enumerate(events):
        days, turn = divmod(position, _A_DAY)
        time = morning + timedelta(days=days - 1 - (len(events) - 1) // _A_DAY, minutes=turn)
        yield replace(event, time=time, duration=round(rng.lognormal(3.1, 0.4), 1))


class _Marked:
    """A pupil whose answers to one question never match its key."""

    def __init__(self, pupil: Pupil) -> None:
        self._pupil = pupil

    def respond(self, action: Action) -> Interaction:
        done = self._pupil.respond(action)
        if isinstance(done, Answer) and done.item_id == MISKEYED:
            return replace(done, score=0.0)
        return done

    def score(self) -> float:
        return self._pupil.score()
