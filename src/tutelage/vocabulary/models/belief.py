"""The stored belief about a vocabulary learner, kept small and quick to update.

A particle's row follows from which teaches it absorbed, so a word's history is kept as a bit for
each teach and particle, and turned into numbers only once it is long. Only lessons in progress
keep their particles. Any other word keeps its `WordRecord` alone.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.arrays import Flags, Indices, Singles, normalise
from tutelage.core.sessions import BREAK
from tutelage.vocabulary.lexicon import LessonMaterial
from tutelage.vocabulary.models import prior_knowledge
from tutelage.vocabulary.models.memory import ForgettingModel
from tutelage.vocabulary.models.particles import Grid
from tutelage.vocabulary.models.records import RECORD, WordRecords

HALF = np.dtype("<f2")
SINGLE = np.dtype("<f4")

_LONG_HISTORY = 64
_WEIGHT_STEPS = 32  # to a unit of log weight, so one byte spans a ratio of about 3,000
_WEIGHTS = np.exp(-np.arange(256, dtype=np.float32) / _WEIGHT_STEPS)
_LEAST_LOG_BELIEF = -30.0  # below the best concept; it keeps half precision fine enough


class ParticleSet(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One word's particles.

    Attributes:
        absorbed: A row of bits for each of `showings`.
        weights: A byte for each particle, or none while they are equal.
        checkpoint: The particles' sums of log likelihoods before `showings`, or none if 0.
    """

    showings: tuple[int, ...] = ()
    absorbed: bytes = b""
    weights: bytes = b""
    checkpoint: bytes = b""

    @classmethod
    def knowing(
        cls, goodness: float, meaning: int, material: LessonMaterial, grid: Grid
    ) -> "ParticleSet":
        """Make particles of which some know the word, weighted to give this goodness."""
        guess = 1 / len(material.columns)
        share = min(max((goodness - guess) / (1 - guess), 0.01), 0.99)
        each = 2 if share > 0.3 else 8  # so that few are spent on what is unlikely
        knows = np.arange(len(grid.strength)) % each == 0
        within = (
            np.where(knows, share * (each - 1), 1 - share).astype(np.float32).reshape(grid.shape)
        )
        particle_set = cls((material.revelation(meaning),), np.packbits(knows).tobytes())
        return particle_set.reweighed(within, np.arange(len(knows)))

    def _bits(self, size: int) -> np.ndarray:
        rows = np.frombuffer(self.absorbed, np.uint8).reshape(len(self.showings), -(-size // 8))
        return np.unpackbits(rows, axis=1, count=size)

    def sums(self, material: LessonMaterial, grid: Grid) -> Singles:
        shape = len(material.columns), len(grid.strength)
        logs = np.array([material.log_likelihood(showing) for showing in self.showings], np.float32)
        sums: Singles = logs.reshape(-1, shape[0]).T @ self._bits(shape[1]).astype(np.float32)
        if self.checkpoint:
            sums += np.frombuffer(self.checkpoint, HALF).reshape(shape)
        return sums

    def within(self, grid: Grid) -> Singles:
        """The particles' weights within their cells."""
        if not self.weights:
            return grid.equal_weights
        weights = _WEIGHTS[np.frombuffer(self.weights, np.uint8)].reshape(grid.shape)
        result: Singles = weights / weights.sum(1, keepdims=True)
        return result

    def taught(
        self, showing: int, absorbed: Flags, material: LessonMaterial, grid: Grid
    ) -> "ParticleSet":
        bits = self.absorbed + np.packbits(absorbed).tobytes()
        longer = replace(self, showings=(*self.showings, showing), absorbed=bits)
        if len(longer.showings) < _LONG_HISTORY:
            return longer
        sums = longer.sums(material, grid)
        checkpoint = np.maximum(sums - sums.max(0), _LEAST_LOG_BELIEF / grid.strength).astype(HALF)
        return ParticleSet(weights=self.weights, checkpoint=checkpoint.tobytes())

    def reweighed(self, within: Singles, parents: Indices) -> "ParticleSet":
        steps = np.log(within.max(1, keepdims=True) / within) * _WEIGHT_STEPS
        checkpoint = np.frombuffer(self.checkpoint, HALF).reshape(-1, len(parents))
        return ParticleSet(
            self.showings,
            np.packbits(self._bits(len(parents))[:, parents], axis=1).tobytes(),
            np.minimum(steps + 0.5, 255).astype(np.uint8).tobytes(),
            checkpoint[:, parents].tobytes(),
        )


class OpenLesson(Struct, frozen=True, array_like=True):
    """A lesson in progress. It caches each word's lookahead, so decisions need no particles.

    Attributes:
        taught: Teaches since its last answer in a test.
    """

    particle_sets: tuple[ParticleSet, ...]
    lookaheads: bytes
    taught: int = 0

    @property
    def lookahead(self) -> Singles:
        return np.frombuffer(self.lookaheads, SINGLE).reshape(len(self.particle_sets), -1)


class Belief(Struct, frozen=True, array_like=True):
    """Everything that the model keeps about one learner.

    Attributes:
        log_cells: The log weight of each cell, which all lessons share.
        packed_records: A `WordRecord` for each of the course's words.
        open_lessons: The lessons in progress by number, with the most recently used last.
        known: A distribution over the share of words known at the start; see `prior_knowledge`.
        last_time: The time of the latest event, in seconds since 1970, or 0 if it is not known.
        began: When the session of that event began.
        now: The time at which the belief is read.
        backdated: A passed word has been tested again within minutes, as happens when events are
            dated far behind the server's clock.
    """

    log_cells: tuple[float, ...]
    packed_records: bytes
    open_lessons: dict[int, OpenLesson] = {}
    known: prior_knowledge.Weights = prior_knowledge.PRIOR
    memory: ForgettingModel = ForgettingModel()
    last_time: float = 0.0
    began: float = 0.0
    now: float = 0.0
    backdated: bool = False

    @property
    def cells(self) -> Singles:
        return normalise(np.array(self.log_cells)).astype(np.float32)

    @property
    def records(self) -> WordRecords:
        return np.frombuffer(self.packed_records, RECORD)

    @property
    def is_back(self) -> bool:
        """Whether a break lies between the latest event and now."""
        return self.now - self.last_time >= BREAK

    @property
    def session_start(self) -> float:
        """When the current session began, which is now if the learner is back from a break."""
        return self.now if self.is_back else self.began

    def with_lesson(self, lesson: int, opened: OpenLesson) -> "Belief":
        others = {number: other for number, other in self.open_lessons.items() if number != lesson}
        return replace(self, open_lessons=others | {lesson: opened})
