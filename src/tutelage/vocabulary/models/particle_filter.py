"""The particle filter, as it is served."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property, partial

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from tutelage.core.arrays import Floats, Singles, normalise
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
from tutelage.core.learners import Standing, WordState
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import BREAK
from tutelage.core.summary import Marks, named
from tutelage.vocabulary.models import observations, particles, placement
from tutelage.vocabulary.models.belief import SINGLE, Belief, Page, Trace
from tutelage.vocabulary.models.memory import practise
from tutelage.vocabulary.models.observations import Chosen, Named, Observation, Taught
from tutelage.vocabulary.models.particles import Grid
from tutelage.vocabulary.models.passes import Examiner
from tutelage.vocabulary.models.records import RECORD, Record, Records, met, stuck
from tutelage.vocabulary.parameters import Parameters
from tutelage.vocabulary.teachers.micro import GOODNESS, Micro
from tutelage.vocabulary.world import Syllabus

_OPEN_PAGES = 3
_LEAST_LOG_CELL = -30.0  # below the likeliest, so that no run of answers rules a cell out for good
_DRIFT = 0.05  # the share of the cells' weights that goes back to the prior at each new lesson
_TELLING_MISSES = 2  # further ones in a row tell about the word, and not about the learner
_LEAST_GOODNESS = 1e-3  # since 0 stands for none
_DECODER = msgspec.msgpack.Decoder(Belief)


class ParticleModel:
    """A `LearnerModel`. A teach touches one word, and an answer one lesson."""

    version = 2

    def __init__(
        self, syllabus: Syllabus, parameters: Parameters, grid: Grid | None = None
    ) -> None:
        self.syllabus = syllabus
        self.parameters = parameters
        self.grid = grid or Grid.over(parameters)
        self.topics = [word.id for word in syllabus.course.words if not word.retired]
        self._examiner = Examiner(syllabus)
        self.micro = cache(lambda lesson: Micro(syllabus.world(lesson), self.grid))

    def check(self, interaction: Interaction) -> None:
        observations.check(self.syllabus, interaction)

    def shown(self, interaction: Interaction) -> Sequence[int]:
        return ()  # no teacher needs it, and it would grow with the course

    def _answers(self, interaction: Interaction) -> list[tuple[Chosen | Named, bool]]:
        found = observations.observe(self.syllabus, interaction)
        answers = (seen for seen in found if not isinstance(seen, Taught))
        marked = ((seen, seen.is_right(self.syllabus.world(seen.lesson))) for seen in answers)
        return [(seen, right) for seen, right in marked if right is not None]

    def outcomes(self, interaction: Interaction) -> Sequence[bool]:
        return [right for _, right in self._answers(interaction)]

    def words_asked(self, interaction: Interaction) -> list[str]:
        """The word of each of the `outcomes`."""
        words, lessons = self.syllabus.course.words, self.syllabus.lessons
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
                goodness = levels()[self.syllabus.lessons[seen.lesson][seen.slot]]
                chances.append(self.p_correct(seen.lesson, float(goodness)))
            else:
                chance = self.chance(belief, seen)
                chances.append(chance if right else 1 - chance)
        return chances

    def p_correct(self, lesson: int, goodness: float) -> float:
        noise = self.parameters.noise
        return (1 - noise) * goodness + noise / len(self.syllabus.world(lesson).columns)

    def chance(self, belief: Belief, seen: Chosen | Named) -> float:
        """That of an answer."""
        trace = self._traces(belief, seen.lesson)[seen.slot]
        weights = particles.joint(belief.cells, trace.within(self.grid))
        return float(self._likelihood(seen, trace) @ weights)

    def _likelihood(self, seen: Chosen | Named, trace: Trace) -> Singles:
        world, noise = self.syllabus.world(seen.lesson), self.parameters.noise
        meant, random = seen.odds(
            world, particles.rows_of(trace.sums(world, self.grid), self.grid.strength)
        )
        return (1 - noise) * meant + noise * random

    def initial(self, randomness: RandomStream) -> Belief:
        records = bytes(RECORD.itemsize * len(self.syllabus.course.words))
        return Belief(tuple(self.grid.log_prior.tolist()), records)

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        for position, event in enumerate(events, randomness.position):
            belief = self.as_of(belief, time_of(event))
            belief = replace(belief, began=belief.session_start, last_time=belief.now)
            by_lesson: dict[int, list[Observation]] = {}
            for seen in observations.observe(self.syllabus, event.interaction):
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
        records = belief.records[self.syllabus.lessons[lesson]]
        if not met(records).any() and lesson not in belief.pages:
            cells = (1 - _DRIFT) * belief.cells + _DRIFT * normalise(self.grid.log_prior)
            known = placement.drifted(belief.known)
            belief = replace(belief, log_cells=tuple(np.log(cells).tolist()), known=known)
        # A word that is passed is followed by its half-life, and needs no particles.
        if not (found := [seen for seen in found if not records["passed"][seen.slot]]):
            return belief
        traces = list(self._traces(belief, lesson))
        for seen in found:
            if traces[seen.slot] == Trace():
                traces[seen.slot] = self._unmet(belief, seen)
        if isinstance(found[0], Taught):
            return self._taught(belief, found[0], traces, rng)
        answers = [seen for seen in found if not isinstance(seen, Taught)]
        return self._answered(belief, answers, traces, records, rng)

    def _unmet(self, belief: Belief, seen: Observation) -> Trace:
        """The particles of a word that is met for the first time, and may be known already.

        An answer puts that to the test. Without one, too much hope would cut teaching short.
        """
        estimate = placement.known_share if isinstance(seen, Named) else placement.sure_share
        if not (share := estimate(belief.known)):
            return Trace()
        world = self.syllabus.world(seen.lesson)
        goodness = share + (1 - share) / len(world.columns)
        return Trace.knowing(goodness, int(world.meanings[seen.slot]), world, self.grid)

    def _taught(
        self, belief: Belief, seen: Taught, traces: list[Trace], rng: np.random.Generator
    ) -> Belief:
        micro, page = self.micro(seen.lesson), self.page(belief, seen.lesson)
        outlook, absorbed = page.outlook.copy(), self.grid.absorbed(rng)
        traces[seen.slot] = traces[seen.slot].taught(seen.showing, absorbed, micro.world, self.grid)
        outlook[seen.slot] = self.outlooks(micro, traces, belief.cells, [seen.slot])
        page = Page(tuple(traces), outlook.tobytes(), page.taught + 1)
        return belief.with_page(seen.lesson, page)

    def _answered(
        self,
        belief: Belief,
        answers: list[Chosen | Named],
        traces: list[Trace],
        records: Records,
        rng: np.random.Generator,
    ) -> Belief:
        lesson, slots = answers[0].lesson, [seen.slot for seen in answers]
        within = np.array([traces[slot].within(self.grid) for slot in slots])
        likelihoods = np.array([self._likelihood(seen, traces[seen.slot]) for seen in answers])
        within, parents, evidence = particles.condition(within, likelihoods, rng)
        for slot, *changes in zip(slots, within, parents, strict=True):
            traces[slot] = traces[slot].reweighed(*changes)
        logs = evidence[records["misses"][slots] < _TELLING_MISSES].sum(0) + np.array(
            belief.log_cells
        )
        log_cells = tuple(np.maximum(logs - logs.max(), _LEAST_LOG_CELL).tolist())
        asked = isinstance(answers[0], Chosen) and lesson in belief.pages
        page = Page(tuple(traces), b"", belief.pages[lesson].taught if asked else 0)
        belief = replace(belief.with_page(lesson, page), log_cells=log_cells)
        # The cells are shared, so every word's outlook has changed.
        pages = {n: self._refreshed(n, page, belief.cells) for n, page in belief.pages.items()}
        return replace(belief, pages=pages)

    def _recorded(self, belief: Belief, event: Event, position: int) -> Belief:
        """The belief with the event in its words' records, and any passes that it earns.

        Time goes by the costs that the course declares, so that no refit can use a budget up.
        """
        syllabus, done, time = self.syllabus, event.interaction, time_of(event)
        records, costs, words = belief.records.copy(), syllabus.course.costs, []
        for name, outcome in observations.mentions(done):
            word = syllabus.word_index[name]
            record = Record(*records[word].item())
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
                right = self._examiner.is_right(word, outcome, time)
                belief = self._tested(belief, word, record, right)
                record.answer(position, right)
                record.seconds += costs.test * syllabus.share_of_test(word)
            record.time, record.seconds = belief.now, 0.0 if record.passed else record.seconds
            records[word] = astuple(record)
            words.append(word)
        self._examiner.grant(records, words, time, tested=not isinstance(done, WordTaught))
        return replace(belief, packed_records=records.tobytes())

    def _tested(self, belief: Belief, word: int, record: Record, right: bool) -> Belief:
        """What an answer tells beside the particles: of words known before, and of forgetting."""
        noise, now = self.parameters.noise, belief.now
        memory = belief.memory.answered(record, right, now, noise)
        again = record.passed and record.right and 0 < record.time > now - BREAK
        belief = replace(belief, memory=memory, backdated=belief.backdated or again)
        if right:
            practise(record, now)
        if word not in self.syllabus.place:
            return belief
        lesson, slot = self.syllabus.place[word]
        world = self.syllabus.world(lesson)
        guess, sure = 1 / len(world.columns), self.p_correct(lesson, 1)
        if not record.met:
            return replace(belief, known=placement.answered(belief.known, right, sure, guess))
        if record.passed:
            knew = max(record.goodness, 0.5) if right else 0.0
            record.goodness = max(knew * sure / (knew * sure + (1 - knew) * guess), guess)
            if page := belief.pages.get(lesson):
                trace = Trace.knowing(record.goodness, int(world.meanings[slot]), world, self.grid)
                page = replace(page, traces=(*page.traces[:slot], trace, *page.traces[slot + 1 :]))
                return belief.with_page(lesson, self._refreshed(lesson, page, belief.cells))
        return belief

    def _closed(self, belief: Belief) -> Belief:
        """Without the pages of lessons that are passed, or that have waited longest."""
        pages, lessons = dict(belief.pages), self.syllabus.lessons
        done = [n for n in pages if belief.records["passed"][lessons[n]].all()]
        done += [n for n in pages if n not in done][:-_OPEN_PAGES]
        if not done:
            return belief
        records = belief.records.copy()
        for lesson in done:
            goodness = pages.pop(lesson).outlook[:, GOODNESS].clip(_LEAST_GOODNESS, 1)
            records["goodness"][lessons[lesson]] = goodness * met(records[lessons[lesson]])
        return replace(belief, pages=pages, packed_records=records.tobytes())

    def page(self, belief: Belief, lesson: int) -> Page:
        """A lesson's page. One that is not open is made from what is remembered of its words."""
        if page := belief.pages.get(lesson):
            return page
        return self._refreshed(lesson, Page(self._traces(belief, lesson), b""), belief.cells)

    def _traces(self, belief: Belief, lesson: int) -> tuple[Trace, ...]:
        if page := belief.pages.get(lesson):
            return page.traces
        world = self.syllabus.world(lesson)
        remembered = belief.records["goodness"][world.words].tolist()
        return tuple(
            Trace.knowing(goodness, meaning, world, self.grid) if goodness else Trace()
            for goodness, meaning in zip(remembered, world.meanings.tolist(), strict=True)
        )

    def _refreshed(self, lesson: int, page: Page, cells: Singles) -> Page:
        outlooks = self.outlooks(self.micro(lesson), page.traces, cells, range(len(page.traces)))
        return replace(page, outlooks=outlooks.astype(SINGLE).tobytes())

    def particles(self, micro: Micro, traces: Sequence[Trace]) -> tuple[Singles, Singles]:
        """Some words' rows, and their weights within the cells."""
        sums = np.array([trace.sums(micro.world, self.grid) for trace in traces])
        within = np.array([trace.within(self.grid) for trace in traces])
        return particles.rows_of(sums, self.grid.strength), within

    def outlooks(
        self, micro: Micro, traces: Sequence[Trace], cells: Singles, slots: Sequence[int]
    ) -> Singles:
        rows, within = self.particles(micro, [traces[slot] for slot in slots])
        return micro.outlooks(np.array(slots), rows, within, cells)

    def mastered(self, belief: Belief) -> frozenset[str]:
        passed = belief.records["passed"][self.syllabus.lesson_of >= 0]
        return frozenset(named(self.topics, passed))

    def _levels(self, belief: Belief) -> Floats:
        """Each word's goodness now: what was learnt of it, less what faded before this session."""
        records, guesses = belief.records, self._guesses
        learnt = records["goodness"].astype(float)
        for lesson, page in belief.pages.items():
            learnt[self.syllabus.lessons[lesson]] = page.outlook[:, GOODNESS].clip(max=1)
        faded = (learnt - guesses).clip(0) * (
            1 - belief.memory.retained(records, belief.session_start)
        )
        unmet = guesses + (1 - guesses) * placement.sure_share(belief.known)
        return np.where(met(records), learnt - faded, unmet)

    @cached_property
    def _guesses(self) -> Floats:
        """For each word, the goodness of someone who has never met it."""
        syllabus = self.syllabus
        meanings = np.array([len(syllabus.world(n).columns) for n in range(len(syllabus.lessons))])
        result: Floats = 1 / meanings[syllabus.lesson_of]
        return result

    def describe(self, belief: Belief, item_ids: Sequence[str]) -> Standing:
        syllabus, states = self.syllabus, {}
        levels, aside = self._levels(belief).tolist(), stuck(belief.records).tolist()
        passed = belief.records["passed"].tolist()
        for word, (lesson, _) in syllabus.place.items():
            states[syllabus.course.words[word].id] = WordState(
                lesson=str(syllabus.course.words[word].lesson),
                goodness=levels[word],
                p_correct=self.p_correct(lesson, levels[word]),
                passed=passed[word],
                stuck=aside[word],
            )
        for name in item_ids:
            syllabus.find_word(name, "item_ids")
        items = {name: states[name].p_correct for name in item_ids if name in states}
        return Standing(words=states, items=items)

    def marks(self, belief: Belief) -> Marks:
        live = self.syllabus.lesson_of >= 0
        records = belief.records[live]
        work = np.maximum(records["taught_at"], records["asked_at"]).astype(float)
        return Marks(
            self._levels(belief)[live], met(records), records["passed"], stuck(records), work
        )

    def encode(self, belief: Belief) -> bytes:
        """Words beyond the last that was met take no room."""
        used = np.flatnonzero(belief.records["seconds"].astype(bool) | met(belief.records))
        size = RECORD.itemsize * (int(used[-1]) + 1 if len(used) else 0)
        return msgspec.msgpack.encode(replace(belief, packed_records=belief.packed_records[:size]))

    def decode(self, data: bytes) -> Belief:
        belief, size = _DECODER.decode(data), RECORD.itemsize * len(self.syllabus.course.words)
        return replace(belief, packed_records=belief.packed_records.ljust(size, b"\0"))


def _seconds(time: datetime) -> float:
    """Since 1970, or 0 for untimed history."""
    return max((time - EPOCH).total_seconds(), 0.0)
