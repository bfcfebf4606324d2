"""The particle filter, as it is served."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import msgspec
import numpy as np

from tutelage.core.arrays import Singles
from tutelage.core.events import Event, Interaction
from tutelage.core.learners import Standing, WordState
from tutelage.core.randomness import Dice
from tutelage.vocabulary import observations, particles
from tutelage.vocabulary.belief import HALF, RECORD, SINGLE, Belief, Page, Trace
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

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        chances = []
        for seen, right in self._answers(event.interaction):
            if isinstance(seen, Named):
                goodness = self.page(belief, seen.lesson).outlook[seen.slot, GOODNESS]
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
        trace = self.page(belief, seen.lesson).traces[seen.slot]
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
        world, page = self.syllabus.world(lesson), self.page(belief, lesson)
        traces, log_cells = list(page.traces), belief.log_cells
        pages = {number: other for number, other in belief.pages.items() if number != lesson}
        if isinstance(seen := found[0], Taught):
            absorbed = self.grid.absorbed(rng)
            traces[seen.slot] = traces[seen.slot].taught(seen.showing, absorbed, world, self.grid)
            outlook = page.outlook.copy()
            outlook[seen.slot] = self.outlooks(
                self.micro(lesson), traces, belief.cells, [seen.slot]
            )
            pages[lesson] = Page(tuple(traces), outlook.tobytes())
        else:
            evidence = self._condition(traces, [s for s in found if not isinstance(s, Taught)], rng)
            logs = evidence + log_cells
            log_cells = tuple(np.maximum(logs - logs.max(), _LEAST_LOG_CELL).tolist())
            cells = Belief(log_cells, b"", {}, b"").cells
            everything = {number: other.traces for number, other in pages.items()} | {
                lesson: tuple(traces)
            }
            pages = {number: self._page(number, own, cells) for number, own in everything.items()}

        records, goodness = belief.progress.copy(), belief.goodness
        records[lesson] = self._recorded(records[lesson].item(), found)
        passed = records[lesson]["passed"]
        if passed or len(pages) > _OPEN_PAGES:
            closed = lesson if passed else next(iter(pages))
            summary = np.frombuffer(goodness, HALF).copy()
            summary[self.syllabus.lessons[closed]] = (
                pages.pop(closed).outlook[:, GOODNESS].clip(1e-3)
            )
            goodness = summary.tobytes()
        return Belief(log_cells, records.tobytes(), pages, goodness)

    def _condition(
        self, traces: list[Trace], answers: list[Chosen | Named], rng: np.random.Generator
    ) -> Singles:
        """Reweigh the words answered, in place, and return each cell's log likelihood."""
        within = np.array([traces[seen.slot].within(self.grid) for seen in answers])
        likelihoods = np.array([self._likelihood(seen, traces[seen.slot]) for seen in answers])
        within, parents, evidence = particles.condition(within, likelihoods, rng)
        for seen, *changes in zip(answers, within, parents, strict=True):
            traces[seen.slot] = traces[seen.slot].reweighed(*changes)
        result: Singles = evidence.sum(0)
        return result

    def _recorded(
        self, record: tuple[float, int, int, int, bool], found: list[Observation]
    ) -> tuple[float, int, int, int, bool]:
        """A lesson's `RECORD` afterwards. A test's answers may come in several events."""
        seconds, taught, asked, right, passed = record
        costs, world = self.parameters.costs, self.syllabus.world(found[0].lesson)
        if isinstance(found[0], Taught):
            return seconds + costs.teach, taught + 1, asked, right, passed
        if isinstance(found[0], Chosen):
            return seconds + costs.ask, taught, asked, right, passed
        words = sum(1 << seen.slot for seen in found)
        if taught or asked & words:  # so this is another test
            asked = right = 0
        right |= sum(1 << s.slot for s in found if isinstance(s, Named) and s.is_right(world))
        seconds += costs.test * len(found) / len(world.words)
        return seconds, 0, asked | words, right, passed or right.bit_count() >= world.needed

    def page(self, belief: Belief, lesson: int) -> Page:
        """A lesson's page. One that is not open is made from what is remembered of its words."""
        if page := belief.pages.get(lesson):
            return page
        world = self.syllabus.world(lesson)
        remembered = np.frombuffer(belief.goodness, HALF)[world.words].tolist()
        traces = (
            Trace.knowing(goodness, meaning, world, self.grid) if goodness else Trace()
            for goodness, meaning in zip(remembered, world.meanings, strict=True)
        )
        return self._page(lesson, tuple(traces), belief.cells)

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

    def encode(self, belief: Belief) -> bytes:
        return msgspec.msgpack.encode(belief)

    def decode(self, data: bytes) -> Belief:
        return _DECODER.decode(data)
