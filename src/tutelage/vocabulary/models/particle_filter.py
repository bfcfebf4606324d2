"""The `LearnerModel` of vocabulary courses.

An event is applied in three stages. It updates the particles of the words that it mentions, then
their records and passes, and last it closes any lesson that no longer needs particles.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property, partial

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from tutelage.core.arrays import Floats, Singles, normalise
from tutelage.core.changes import Milestones
from tutelage.core.events import (
    EPOCH,
    Answer,
    Event,
    Interaction,
    TestTaken,
    WordAsked,
    WordTaught,
    time_of,
)
from tutelage.core.learners import BeliefDescription, WordState
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import BREAK
from tutelage.core.summary import Marks, named
from tutelage.vocabulary.lexicon import Lexicon
from tutelage.vocabulary.models import observations, particles, prior_knowledge
from tutelage.vocabulary.models.belief import SINGLE, Belief, OpenLesson, ParticleSet
from tutelage.vocabulary.models.lookahead import GOODNESS, MicroController
from tutelage.vocabulary.models.memory import practise
from tutelage.vocabulary.models.observations import Chosen, Named, Observation, Taught
from tutelage.vocabulary.models.particles import Grid
from tutelage.vocabulary.models.passes import PassRules
from tutelage.vocabulary.models.records import RECORD, WordRecord, WordRecords, met, stuck
from tutelage.vocabulary.parameters import Parameters

_OPEN_LESSONS = 3
_LEAST_LOG_CELL = -30.0  # below the likeliest, so that no run of answers rules a cell out for good
_DRIFT = 0.05  # the share of the cells' weights that goes back to the prior at each new lesson
_TELLING_MISSES = 2  # further ones in a row tell about the word, and not about the learner
_LEAST_GOODNESS = 1e-3  # above 0, which in a record means that no goodness is stored
_DECODER = msgspec.msgpack.Decoder(Belief)


class ParticleModel:
    """A particle filter for each word. A teach updates one word, and an answer one lesson."""

    version = 2

    def __init__(self, lexicon: Lexicon, parameters: Parameters, grid: Grid | None = None) -> None:
        self.lexicon = lexicon
        self.parameters = parameters
        self.grid = grid = grid or Grid.over(parameters)
        self.topics = [word.id for word in lexicon.course.words if not word.retired]
        self._pass_rules = PassRules(lexicon)
        self.micro = cache(lambda lesson: MicroController(lexicon.material(lesson), grid))

    def check(self, interaction: Interaction) -> None:
        observations.check(self.lexicon, interaction)

    def shown(self, interaction: Interaction) -> Sequence[int]:
        return ()  # no teacher needs it, and it would grow with the course

    def _answers(self, interaction: Interaction) -> list[tuple[Chosen | Named, bool]]:
        found = observations.observe(self.lexicon, interaction)
        answers = (seen for seen in found if not isinstance(seen, Taught))
        marked = ((seen, seen.is_right(self.lexicon.material(seen.lesson))) for seen in answers)
        return [(seen, right) for seen, right in marked if right is not None]

    def outcomes(self, interaction: Interaction) -> Sequence[bool]:
        return [right for _, right in self._answers(interaction)]

    def words_asked(self, interaction: Interaction) -> list[str]:
        """The word of each of the `outcomes`."""
        words, lessons = self.lexicon.course.words, self.lexicon.lessons
        return [words[lessons[seen.lesson][seen.slot]].id for seen, _ in self._answers(interaction)]

    def assesses(self, interaction: Interaction) -> bool:
        return isinstance(interaction, TestTaken | Answer)

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        return replace(belief, now=max(_seconds(time), belief.last_time))

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        chances, then = [], self.as_of(belief, time_of(event))
        levels = cache(partial(self._levels, then))
        for seen, right in self._answers(event.interaction):
            if isinstance(seen, Named):
                goodness = levels()[self.lexicon.lessons[seen.lesson][seen.slot]]
                chances.append(self.p_correct(seen.lesson, float(goodness)))
            else:
                chance = self.chance(belief, seen)
                chances.append(chance if right else 1 - chance)
        return chances

    def p_correct(self, lesson: int, goodness: float) -> float:
        noise = self.parameters.noise
        return (1 - noise) * goodness + noise / len(self.lexicon.material(lesson).columns)

    def chance(self, belief: Belief, seen: Chosen | Named) -> float:
        """The probability that the learner gives this answer."""
        particle_set = self._particle_sets(belief, seen.lesson)[seen.slot]
        weights = particles.joint(belief.cells, particle_set.within(self.grid))
        return float(self._likelihood(seen, particle_set) @ weights)

    def _likelihood(self, seen: Chosen | Named, particle_set: ParticleSet) -> Singles:
        material, noise = self.lexicon.material(seen.lesson), self.parameters.noise
        meant, random = seen.odds(
            material, particles.rows_of(particle_set.sums(material, self.grid), self.grid.strength)
        )
        return (1 - noise) * meant + noise * random

    def initial(self, randomness: RandomStream) -> Belief:
        records = bytes(RECORD.itemsize * len(self.lexicon.course.words))
        return Belief(tuple(self.grid.log_prior.tolist()), records)

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        for position, event in enumerate(events, randomness.position):
            belief = self.as_of(belief, time_of(event))
            belief = replace(belief, began=belief.session_start, last_time=belief.now)
            by_lesson: dict[int, list[Observation]] = {}
            for seen in observations.observe(self.lexicon, event.interaction):
                by_lesson.setdefault(seen.lesson, []).append(seen)
            rng = RandomStream(randomness.seed, position).generator("particles")
            for lesson, found in by_lesson.items():
                belief = self._filtered(belief, lesson, found, rng)
            belief = self._closed(self._recorded(belief, event, position + 1))
        return belief

    def _filtered(
        self, belief: Belief, lesson: int, found: list[Observation], rng: np.random.Generator
    ) -> Belief:
        """The particles after a teach, an ask, or some answers to one lesson's test."""
        records = belief.records[self.lexicon.lessons[lesson]]
        if not met(records).any() and lesson not in belief.open_lessons:
            cells = (1 - _DRIFT) * belief.cells + _DRIFT * normalise(self.grid.log_prior)
            known = prior_knowledge.drifted(belief.known)
            belief = replace(belief, log_cells=tuple(np.log(cells).tolist()), known=known)
        # A word that is passed is followed by its half-life, and needs no particles.
        if not (found := [seen for seen in found if not records["passed"][seen.slot]]):
            return belief
        particle_sets = list(self._particle_sets(belief, lesson))
        for seen in found:
            if particle_sets[seen.slot] == ParticleSet():
                particle_sets[seen.slot] = self._unmet(belief, seen)
        if isinstance(found[0], Taught):
            return self._taught(belief, found[0], particle_sets, rng)
        answers = [seen for seen in found if not isinstance(seen, Taught)]
        return self._answered(belief, answers, particle_sets, records, rng)

    def _unmet(self, belief: Belief, seen: Observation) -> ParticleSet:
        """Make the particles of a word that is met for the first time, and may be known already.

        A test answer will correct the estimate, so it starts from the mean. Otherwise it starts
        from a cautious one, since an overestimate would cut teaching short.
        """
        estimate = (
            prior_knowledge.known_share if isinstance(seen, Named) else prior_knowledge.sure_share
        )
        if not (share := estimate(belief.known)):
            return ParticleSet()
        material = self.lexicon.material(seen.lesson)
        goodness = share + (1 - share) / len(material.columns)
        return ParticleSet.knowing(goodness, int(material.meanings[seen.slot]), material, self.grid)

    def _taught(
        self,
        belief: Belief,
        seen: Taught,
        particle_sets: list[ParticleSet],
        rng: np.random.Generator,
    ) -> Belief:
        micro, opened = self.micro(seen.lesson), self.open_lesson(belief, seen.lesson)
        lookahead, absorbed = opened.lookahead.copy(), self.grid.absorbed(rng)
        particle_sets[seen.slot] = particle_sets[seen.slot].taught(
            seen.showing, absorbed, micro.material, self.grid
        )
        lookahead[seen.slot] = self.lookaheads(micro, particle_sets, belief.cells, [seen.slot])
        opened = OpenLesson(tuple(particle_sets), lookahead.tobytes(), opened.taught + 1)
        return belief.with_lesson(seen.lesson, opened)

    def _answered(
        self,
        belief: Belief,
        answers: list[Chosen | Named],
        particle_sets: list[ParticleSet],
        records: WordRecords,
        rng: np.random.Generator,
    ) -> Belief:
        lesson, slots = answers[0].lesson, [seen.slot for seen in answers]
        within = np.array([particle_sets[slot].within(self.grid) for slot in slots])
        likelihoods = np.array(
            [self._likelihood(seen, particle_sets[seen.slot]) for seen in answers]
        )
        within, parents, evidence = particles.condition(within, likelihoods, rng)
        for slot, *changes in zip(slots, within, parents, strict=True):
            particle_sets[slot] = particle_sets[slot].reweighed(*changes)
        logs = evidence[records["misses"][slots] < _TELLING_MISSES].sum(0) + np.array(
            belief.log_cells
        )
        log_cells = tuple(np.maximum(logs - logs.max(), _LEAST_LOG_CELL).tolist())
        asked = isinstance(answers[0], Chosen) and lesson in belief.open_lessons
        opened = OpenLesson(
            tuple(particle_sets), b"", belief.open_lessons[lesson].taught if asked else 0
        )
        belief = replace(belief.with_lesson(lesson, opened), log_cells=log_cells)
        # The cells are shared, so every word's lookahead has changed.
        open_lessons = {
            n: self._refreshed(n, opened, belief.cells) for n, opened in belief.open_lessons.items()
        }
        return replace(belief, open_lessons=open_lessons)

    def _recorded(self, belief: Belief, event: Event, position: int) -> Belief:
        """Add the event to its words' records, and grant any passes that it earns.

        Time is counted by the course's declared costs, so that a refit cannot use up a budget.
        """
        lexicon, done, time = self.lexicon, event.interaction, time_of(event)
        records, costs, words = belief.records.copy(), lexicon.course.costs, []
        for name, outcome in observations.mentions(done):
            word = lexicon.word_index[name]
            record = WordRecord(*records[word].item())
            if isinstance(done, WordAsked):
                records["seconds"][word] += costs.ask
                continue
            record.resume(belief.now)
            if isinstance(done, WordTaught):
                practise(record, belief.now)
                record.teach(position)
                record.seconds += costs.teach
            elif outcome is None:
                continue
            else:
                right = self._pass_rules.is_right(word, outcome, time)
                belief = self._tested(belief, word, record, right)
                record.answer(position, right)
                record.seconds += costs.test * lexicon.share_of_test(word)
            record.time, record.seconds = belief.now, 0.0 if record.passed else record.seconds
            records[word] = astuple(record)
            words.append(word)
        self._pass_rules.grant(records, words, time, tested=not isinstance(done, WordTaught))
        return replace(belief, packed_records=records.tobytes())

    def _tested(self, belief: Belief, word: int, record: WordRecord, right: bool) -> Belief:
        """Update prior knowledge and forgetting from an answer in a test."""
        noise, now = self.parameters.noise, belief.now
        memory = belief.memory.answered(record, right, now, noise)
        again = record.passed and record.right and 0 < record.time > now - BREAK
        belief = replace(belief, memory=memory, backdated=belief.backdated or again)
        if right:
            practise(record, now)
        if word not in self.lexicon.place:
            return belief
        lesson, slot = self.lexicon.place[word]
        material = self.lexicon.material(lesson)
        guess, sure = 1 / len(material.columns), self.p_correct(lesson, 1)
        if not record.met:
            return replace(belief, known=prior_knowledge.answered(belief.known, right, sure, guess))
        if record.passed:
            knew = max(record.goodness, 0.5) if right else 0.0
            record.goodness = max(knew * sure / (knew * sure + (1 - knew) * guess), guess)
            if opened := belief.open_lessons.get(lesson):
                particle_set = ParticleSet.knowing(
                    record.goodness, int(material.meanings[slot]), material, self.grid
                )
                opened = replace(
                    opened,
                    particle_sets=(
                        *opened.particle_sets[:slot],
                        particle_set,
                        *opened.particle_sets[slot + 1 :],
                    ),
                )
                return belief.with_lesson(lesson, self._refreshed(lesson, opened, belief.cells))
        return belief

    def _closed(self, belief: Belief) -> Belief:
        """Drop the particles of lessons that are passed, and of all but the latest few others."""
        open_lessons, lessons = dict(belief.open_lessons), self.lexicon.lessons
        done = [n for n in open_lessons if belief.records["passed"][lessons[n]].all()]
        done += [n for n in open_lessons if n not in done][:-_OPEN_LESSONS]
        if not done:
            return belief
        records = belief.records.copy()
        for lesson in done:
            goodness = open_lessons.pop(lesson).lookahead[:, GOODNESS].clip(_LEAST_GOODNESS, 1)
            records["goodness"][lessons[lesson]] = goodness * met(records[lessons[lesson]])
        return replace(belief, open_lessons=open_lessons, packed_records=records.tobytes())

    def open_lesson(self, belief: Belief, lesson: int) -> OpenLesson:
        """Return a lesson's particles, rebuilding them from its words' records if it was closed."""
        if opened := belief.open_lessons.get(lesson):
            return opened
        return self._refreshed(
            lesson, OpenLesson(self._particle_sets(belief, lesson), b""), belief.cells
        )

    def _particle_sets(self, belief: Belief, lesson: int) -> tuple[ParticleSet, ...]:
        if opened := belief.open_lessons.get(lesson):
            return opened.particle_sets
        material = self.lexicon.material(lesson)
        remembered = belief.records["goodness"][material.words].tolist()
        return tuple(
            ParticleSet.knowing(goodness, meaning, material, self.grid)
            if goodness
            else ParticleSet()
            for goodness, meaning in zip(remembered, material.meanings.tolist(), strict=True)
        )

    def _refreshed(self, lesson: int, opened: OpenLesson, cells: Singles) -> OpenLesson:
        lookaheads = self.lookaheads(
            self.micro(lesson), opened.particle_sets, cells, range(len(opened.particle_sets))
        )
        return replace(opened, lookaheads=lookaheads.astype(SINGLE).tobytes())

    def particles(
        self, micro: MicroController, particle_sets: Sequence[ParticleSet]
    ) -> tuple[Singles, Singles]:
        """Some words' rows, and their weights within the cells."""
        sums = np.array(
            [particle_set.sums(micro.material, self.grid) for particle_set in particle_sets]
        )
        within = np.array([particle_set.within(self.grid) for particle_set in particle_sets])
        return particles.rows_of(sums, self.grid.strength), within

    def lookaheads(
        self,
        micro: MicroController,
        particle_sets: Sequence[ParticleSet],
        cells: Singles,
        slots: Sequence[int],
    ) -> Singles:
        rows, within = self.particles(micro, [particle_sets[slot] for slot in slots])
        return micro.lookaheads(np.array(slots), rows, within, cells)

    def mastered(self, belief: Belief) -> frozenset[str]:
        passed = belief.records["passed"][self.lexicon.lesson_of >= 0]
        return frozenset(named(self.topics, passed))

    def milestones(self, belief: Belief) -> Milestones:
        live, records = self.lexicon.lesson_of >= 0, belief.records
        return Milestones(records["passed"][live].tobytes(), stuck(records)[live].tobytes())

    def _levels(self, belief: Belief) -> Floats:
        """Each word's goodness now: what was learnt of it, less what faded before this session."""
        records, guesses = belief.records, self._guesses
        learnt = records["goodness"].astype(float)
        for lesson, opened in belief.open_lessons.items():
            learnt[self.lexicon.lessons[lesson]] = opened.lookahead[:, GOODNESS].clip(max=1)
        faded = (learnt - guesses).clip(0) * (
            1 - belief.memory.retained(records, belief.session_start)
        )
        unmet = guesses + (1 - guesses) * prior_knowledge.sure_share(belief.known)
        return np.where(met(records), learnt - faded, unmet)

    @cached_property
    def _guesses(self) -> Floats:
        """For each word, the goodness of someone who has never met it."""
        lexicon = self.lexicon
        meanings = np.array([len(lexicon.material(n).columns) for n in range(len(lexicon.lessons))])
        result: Floats = 1 / meanings[lexicon.lesson_of]
        return result

    def describe(
        self, belief: Belief, item_ids: Sequence[str], goal: Sequence[str] = ()
    ) -> BeliefDescription:
        lexicon, states = self.lexicon, {}
        levels, aside = self._levels(belief).tolist(), stuck(belief.records).tolist()
        passed = belief.records["passed"].tolist()
        for word, (lesson, _) in lexicon.place.items():
            states[lexicon.course.words[word].id] = WordState(
                lesson=str(lexicon.course.words[word].lesson),
                goodness=levels[word],
                p_correct=self.p_correct(lesson, levels[word]),
                passed=passed[word],
                stuck=aside[word],
            )
        for name in item_ids:
            lexicon.find_word(name, "item_ids")
        items = {name: states[name].p_correct for name in item_ids if name in states}
        return BeliefDescription(words=states, items=items)

    def marks(self, belief: Belief) -> Marks:
        live = self.lexicon.lesson_of >= 0
        records = belief.records[live]
        work = np.maximum(records["taught_at"], records["asked_at"]).astype(float)
        return Marks(
            self._levels(belief)[live], met(records), records["passed"], stuck(records), work
        )

    def encode(self, belief: Belief) -> bytes:
        """Serialise a belief, leaving out the empty records after the last word that was met."""
        used = np.flatnonzero(belief.records["seconds"].astype(bool) | met(belief.records))
        size = RECORD.itemsize * (int(used[-1]) + 1 if len(used) else 0)
        return msgspec.msgpack.encode(replace(belief, packed_records=belief.packed_records[:size]))

    def decode(self, data: bytes) -> Belief:
        belief, size = _DECODER.decode(data), RECORD.itemsize * len(self.lexicon.course.words)
        return replace(belief, packed_records=belief.packed_records.ljust(size, b"\0"))


def _seconds(time: datetime) -> float:
    """Since 1970, or 0 for untimed history."""
    return max((time - EPOCH).total_seconds(), 0.0)
