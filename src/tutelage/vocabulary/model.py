"""The particle filter, as it is served."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property, partial
from itertools import groupby

import msgspec
import numpy as np
from msgspec.structs import replace

from tutelage.core.arrays import Floats, Indices, Singles
from tutelage.core.events import Answer, Event, Interaction, TestTaken
from tutelage.core.learners import Standing, WordState
from tutelage.core.randomness import Dice
from tutelage.core.summary import Marks
from tutelage.vocabulary import observations, particles
from tutelage.vocabulary.belief import HALF, RECORD, SINGLE, Belief, Page, Record, Trace
from tutelage.vocabulary.micro import GOODNESS, Micro
from tutelage.vocabulary.observations import Chosen, Named, Observation, Taught
from tutelage.vocabulary.parameters import Parameters
from tutelage.vocabulary.particles import Grid
from tutelage.vocabulary.world import Syllabus

_OPEN_PAGES = 3
_LEAST_LOG_CELL = -30.0  # below the likeliest, so that no run of answers rules a cell out for good
_DECODER = msgspec.msgpack.Decoder(Belief)


class ParticleModel:
    """A `LearnerModel`. A teach touches one word, and an answer one lesson."""

    version = 1

    def __init__(
        self, syllabus: Syllabus, parameters: Parameters, grid: Grid | None = None
    ) -> None:
        self.syllabus = syllabus
        self.parameters = parameters
        self.grid = grid or Grid.over(parameters)
        self.topics = [word.id for word in syllabus.course.words if not word.retired]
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
        return belief

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        chances = []
        page = cache(partial(self.page, belief))  # a closed one is costly to make
        for seen, right in self._answers(event.interaction):
            if isinstance(seen, Named):
                goodness = page(seen.lesson).outlook[seen.slot, GOODNESS]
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

    def initial(self, dice: Dice) -> Belief:
        records = bytes(RECORD.itemsize * len(self.syllabus.lessons))
        goodness = bytes(HALF.itemsize * len(self.syllabus.course.words))
        return Belief(tuple(self.grid.log_prior.tolist()), records, {}, goodness)

    def update(self, belief: Belief, events: Sequence[Event], dice: Dice) -> Belief:
        for position, event in enumerate(events, dice.position):
            rng = Dice(dice.seed, position).generator("particles")
            found = sorted(
                observations.observe(self.syllabus, event.interaction), key=lambda s: s.lesson
            )
            for lesson, some in groupby(found, lambda seen: seen.lesson):
                belief = self._after(belief, lesson, list(some), rng)
        return belief

    def _after(
        self, belief: Belief, lesson: int, found: list[Observation], rng: np.random.Generator
    ) -> Belief:
        """The belief after a teach, an ask, or some answers to one lesson's test."""
        if isinstance(found[0], Taught):
            belief = self._taught(belief, found[0], rng)
        else:
            belief = self._answered(belief, [s for s in found if not isinstance(s, Taught)], rng)
        records = belief.progress.copy()
        records[lesson] = record = self._recorded(Record(*records[lesson].item()), found)
        belief = replace(belief, records=records.tobytes())
        if record.passed and record.asked.bit_count() == len(self.syllabus.lessons[lesson]):
            return self._closed(belief, lesson)
        crowded = len(belief.pages) > _OPEN_PAGES
        return self._closed(belief, next(iter(belief.pages))) if crowded else belief

    def _taught(self, belief: Belief, seen: Taught, rng: np.random.Generator) -> Belief:
        micro, page = self.micro(seen.lesson), self.page(belief, seen.lesson)
        traces, outlook = list(page.traces), page.outlook.copy()
        absorbed = self.grid.absorbed(rng)
        traces[seen.slot] = traces[seen.slot].taught(seen.showing, absorbed, micro.world, self.grid)
        outlook[seen.slot] = self.outlooks(micro, traces, belief.cells, [seen.slot])
        return belief.with_page(seen.lesson, Page(tuple(traces), outlook.tobytes()))

    def _answered(
        self, belief: Belief, answers: list[Chosen | Named], rng: np.random.Generator
    ) -> Belief:
        lesson = answers[0].lesson
        traces = list(self._traces(belief, lesson))
        within = np.array([traces[seen.slot].within(self.grid) for seen in answers])
        likelihoods = np.array([self._likelihood(seen, traces[seen.slot]) for seen in answers])
        within, parents, evidence = particles.condition(within, likelihoods, rng)
        for seen, *changes in zip(answers, within, parents, strict=True):
            traces[seen.slot] = traces[seen.slot].reweighed(*changes)
        logs = evidence.sum(0) + np.array(belief.log_cells)
        log_cells = tuple(np.maximum(logs - logs.max(), _LEAST_LOG_CELL).tolist())
        belief = replace(belief.with_page(lesson, Page(tuple(traces), b"")), log_cells=log_cells)
        # The cells are shared, so every word's outlook has changed.
        pages = {n: self._page(n, page.traces, belief.cells) for n, page in belief.pages.items()}
        return replace(belief, pages=pages)

    def _recorded(self, record: Record, found: list[Observation]) -> Record:
        """A test is each word's latest answer since the last teach, so it can come in pieces.

        Time goes by the costs that the course declares, so that no refit can use a budget up.
        """
        seconds, taught, asked, right, passed = record
        costs, world = self.syllabus.course.costs, self.syllabus.world(found[0].lesson)
        if isinstance(found[0], Taught):
            return record._replace(seconds=seconds + costs.teach, taught=taught + 1)
        if isinstance(found[0], Chosen):
            return record._replace(seconds=seconds + costs.ask)
        if taught:
            asked = right = 0
        words = sum(1 << seen.slot for seen in found)
        right &= ~words
        right |= sum(1 << s.slot for s in found if isinstance(s, Named) and s.is_right(world))
        seconds += costs.test * (words & ~asked).bit_count() / len(world.words)
        return Record(seconds, 0, asked | words, right, passed or right.bit_count() >= world.needed)

    def _closed(self, belief: Belief, lesson: int) -> Belief:
        pages, goodness = dict(belief.pages), np.frombuffer(belief.goodness, HALF).copy()
        goodness[self.syllabus.lessons[lesson]] = pages.pop(lesson).outlook[:, GOODNESS].clip(1e-3)
        return replace(belief, pages=pages, goodness=goodness.tobytes())

    def page(self, belief: Belief, lesson: int) -> Page:
        """A lesson's page. One that is not open is made from what is remembered of its words."""
        return belief.pages.get(lesson) or self._page(
            lesson, self._traces(belief, lesson), belief.cells
        )

    def _traces(self, belief: Belief, lesson: int) -> tuple[Trace, ...]:
        if page := belief.pages.get(lesson):
            return page.traces
        world = self.syllabus.world(lesson)
        remembered = np.frombuffer(belief.goodness, HALF)[world.words].tolist()
        return tuple(
            Trace.knowing(goodness, meaning, world, self.grid) if goodness else Trace()
            for goodness, meaning in zip(remembered, world.meanings.tolist(), strict=True)
        )

    def _page(self, lesson: int, traces: tuple[Trace, ...], cells: Singles) -> Page:
        outlooks = self.outlooks(self.micro(lesson), traces, cells, range(len(traces)))
        return Page(traces, outlooks.astype(SINGLE).tobytes())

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
        words, lessons = self.syllabus.course.words, np.flatnonzero(belief.progress["passed"])
        return frozenset(words[w].id for lesson in lessons for w in self.syllabus.lessons[lesson])

    def describe(self, belief: Belief, item_ids: Sequence[str]) -> Standing:
        syllabus, states = self.syllabus, {}
        remembered = np.frombuffer(belief.goodness, HALF).tolist()
        for word, (lesson, slot) in syllabus.place.items():
            goodness = remembered[word] or 1 / len(syllabus.world(lesson).columns)
            if page := belief.pages.get(lesson):
                goodness = min(float(page.outlook[slot, GOODNESS]), 1.0)
            states[syllabus.course.words[word].id] = WordState(
                lesson=str(syllabus.course.words[word].lesson),
                goodness=goodness,
                p_correct=self.p_correct(lesson, goodness),
                passed=bool(belief.progress[lesson]["passed"]),
            )
        for name in item_ids:
            syllabus.find_word(name, "item_ids")
        items = {name: states[name].p_correct for name in item_ids if name in states}
        return Standing(words=states, items=items)

    def marks(self, belief: Belief) -> Marks:
        words, lessons, guesses = self._layout
        level = np.frombuffer(belief.goodness, HALF).astype(float)
        for lesson, page in belief.pages.items():
            level[self.syllabus.lessons[lesson]] = page.outlook[:, GOODNESS].clip(max=1)
        level = level[words]
        started = level > 0  # a word starts with its lesson
        passed = belief.progress["passed"][lessons].astype(bool)
        return Marks(np.where(started, level, guesses), started, passed, np.zeros_like(started))

    @cached_property
    def _layout(self) -> tuple[Indices, Indices, Floats]:
        """For each topic: its word, its lesson, and its goodness before any teach."""
        syllabus, words = self.syllabus, sorted(self.syllabus.place)
        lessons = np.array([syllabus.place[word][0] for word in words])
        meanings = np.array([len(syllabus.world(n).columns) for n in range(len(syllabus.lessons))])
        return np.array(words), lessons, 1 / meanings[lessons]

    def encode(self, belief: Belief) -> bytes:
        return msgspec.msgpack.encode(belief)

    def decode(self, data: bytes) -> Belief:
        return _DECODER.decode(data)
