"""The next action within one lesson or review, whichever controller leads it."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from tutelage.core.actions import (
    Action,
    Ask,
    Choice,
    Content,
    Options,
    Stop,
    StopCause,
    Teach,
    Test,
)
from tutelage.core.arrays import Flags, Floats, Singles
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import quote
from tutelage.vocabulary.course import Image, TeacherSettings, Word
from tutelage.vocabulary.models.belief import Belief, Page
from tutelage.vocabulary.models.observations import Chosen
from tutelage.vocabulary.models.particle_filter import ParticleModel
from tutelage.vocabulary.models.passes import needed
from tutelage.vocabulary.models.records import in_test, right_in_test
from tutelage.vocabulary.teachers.greedy import Greedy, Standing
from tutelage.vocabulary.teachers.macro import MACROS, Situation, draw, image_chances, time_left
from tutelage.vocabulary.teachers.micro import BEST, GAIN, GOODNESS, Micro
from tutelage.vocabulary.teachers.review import Batch

TEACHERS = ("greedy", *MACROS)


class _Turn(NamedTuple):
    """What one decision works from. `micro` chooses among the images that the request allows."""

    belief: Belief
    lesson: int
    page: Page
    micro: Micro
    outlook: Singles
    open: Flags


class Lessons:
    """Turns a controller's moves into actions, within a lesson's budget and a request's images."""

    def __init__(self, model: ParticleModel, settings: TeacherSettings) -> None:
        self._model = model
        self._syllabus = syllabus = model.syllabus
        self._settings = settings
        self._greedy = cache(lambda n: Greedy(syllabus.world(n), model.parameters))
        self._macro = cache(lambda n: MACROS[settings.name](syllabus.world(n), model.parameters))

    def decide(
        self, belief: Belief, lesson: int, aside: Flags, options: Options, randomness: RandomStream
    ) -> Choice:
        """Work on a lesson's words that are neither passed nor set `aside`."""
        words, budget = np.array(self._syllabus.lessons[lesson]), self._settings.budget
        records, name = belief.records[words], self._name(lesson)
        open_ = ~records["passed"] & ~aside[words]
        unasked = open_ & ~in_test(records) & ~records["known"]
        spent = records["seconds"].sum(dtype=float)
        can_test, can_teach = time_left(spent, budget, self._syllabus.course.costs)
        begun = (in_test(records) & open_).any()
        if not can_teach:
            if unasked.any() and (can_test or begun):
                reason = f"only the test of lesson {name} fits the time left"
                return Choice(self._test(words[unasked], reason))
            return stop(StopCause.BUDGET, f"lesson {name} is not passed in {budget:g} s")
        turn = self._turn(belief, lesson, open_, options)
        if turn is None or not (turn.micro.world.teachable & open_).any():
            return stop(StopCause.EXHAUSTED, f"the request allows no image for lesson {name}")

        mark = needed(records, self._syllabus.course.pass_mark)
        now = Standing(
            records,
            turn.outlook,
            belief.cells,
            belief.known,
            open_,
            turn.micro.world.teachable,
            mark,
            turn.page.taught,
        )
        # Once the pass mark is met, the words that were missed only need a teach.
        met = np.count_nonzero(right_in_test(records) | records["passed"]) >= mark
        owed = np.flatnonzero(open_ & now.teachable & (records["asked_at"] > 0) & ~records["right"])
        if met and len(owed := owed[records["taught_at"][owed] < records["asked_at"][owed]]):
            return Choice(self._teach(turn, int(owed[0]), "was missed, and has"))
        if self._settings.name not in MACROS:
            slots, reason = self._greedy(lesson).move(now)
            if reason:
                return Choice(self._test(words[slots], reason))
            best, *others = (self._teach(turn, slot) for slot in slots[: options.top_k].tolist())
            return Choice(best, tuple(others))
        if begun and unasked.any():
            return Choice(self._test(words[unasked], f"the test of lesson {name} is not finished"))
        if self._macro(lesson).pretests and not records["asked_at"][open_].any():
            return Choice(self._test(words[open_], f"lesson {name} begins with a test"))
        missed = open_ & ~records["right"]
        situation = Situation(
            turn.outlook,
            belief.cells,
            np.array(now.taught),
            np.array(records["asked_at"].any()),
            missed if missed.any() else open_,
        )
        return self._draw(turn, situation, options.top_k, randomness)

    def review(self, belief: Belief, batch: Batch, options: Options) -> Choice:
        """A word that no allowed image shows is tested instead of taught."""
        chance = f"about {batch.recall.mean():.0%}"
        word = self._syllabus.course.words[batch.words[0]]
        images = self._syllabus.images_of(word, *self._allowed(options))
        if not (batch.teach and images):
            return Choice(self._test(batch.words, f"review: the chance of recall is {chance}"))
        record = belief.records[batch.words[0]]
        action = Teach(
            word=_content(word),
            image=_content(self._syllabus.course.images[images[record["teaches"] % len(images)]]),
            negative=False,
            goodness=float(record["goodness"] * batch.recall[0]),
            reason=f"review: the chance of recalling {quote(word.id)} is {batch.recall[0]:.0%}",
        )
        return Choice(action)

    def _name(self, lesson: int) -> str:
        return quote(self._syllabus.course.words[self._syllabus.lessons[lesson][0]].lesson)

    def _allowed(self, options: Options) -> tuple[set[int] | None, set[int]]:
        index = self._syllabus.image_index
        return {index[n] for n in options.include} or None, {index[n] for n in options.exclude}

    def _turn(self, belief: Belief, lesson: int, open_: Flags, options: Options) -> _Turn | None:
        model = self._model
        micro, page = model.micro(lesson), model.page(belief, lesson)
        if not (options.include or options.exclude):
            return _Turn(belief, lesson, page, micro, page.outlook, open_)
        if not (allowed := self._syllabus.images_for(lesson, *self._allowed(options))):
            return None
        micro = Micro(micro.world.among(allowed), micro.grid)
        outlook = model.outlooks(micro, page.traces, belief.cells, range(len(open_)))
        return _Turn(belief, lesson, page, micro, outlook, open_)

    def _draw(self, turn: _Turn, now: Situation, top_k: int, randomness: RandomStream) -> Choice:
        macro, words = self._macro(turn.lesson), len(turn.page.traces)
        chances, rng = _possible(macro.chances(now), turn), randomness.generator("move")
        move, showings, image_chance = int(draw(chances, rng)), None, 1.0
        if macro.focus is not None:
            by_image = image_chances(turn.micro.world, macro.focus)
            showings = draw(by_image, rng).tolist()
            image_chance = by_image[move, showings[move]] if move < words else 1.0
        moves = [move, *_runners_up(turn, chances, move)[: top_k - 1]] if top_k > 1 else [move]
        best, *others = (self._action(turn, one, showings) for one in moves)
        return Choice(best, tuple(others), float(chances[move] * image_chance))

    def _action(self, turn: _Turn, move: int, showings: list[int] | None) -> Action:
        world = turn.micro.world
        kind, slot = divmod(move, len(world.words))
        if kind == 0:
            return self._teach(turn, slot, showing=showings[slot] if showings else None)
        if kind == 1:
            return self._ask(turn, slot)
        goodness = float(turn.outlook[turn.open, GOODNESS].mean())
        expected = self._model.p_correct(turn.lesson, goodness) * turn.open.sum()
        reason = f"about {expected:.1f} of {turn.open.sum()} are expected to be right"
        return self._test(np.array(world.words)[turn.open], reason)

    def _teach(self, turn: _Turn, slot: int, has: str = "has", showing: int | None = None) -> Teach:
        """With no `showing`, the one that should add most."""
        course, world = self._syllabus.course, turn.micro.world
        word, goodness = course.words[world.words[slot]], _goodness(turn, slot)
        reason = f"{quote(word.id)} {has} a goodness of {goodness:.2f}"
        if showing is None:
            showing = int(turn.outlook[slot, BEST])
            reason += f", and this image should add {turn.outlook[slot, GAIN]:z.2f}"
        image, negative = divmod(int(world.showings[slot, showing]), 2)
        return Teach(
            word=_content(word),
            image=_content(course.images[image]),
            negative=bool(negative),
            goodness=goodness,
            reason=reason,
        )

    def _ask(self, turn: _Turn, slot: int) -> Ask:
        model, world, course = self._model, turn.micro.world, self._syllabus.course
        word, goodness = course.words[world.words[slot]], _goodness(turn, slot)
        rows, within = model.particles(turn.micro, turn.page.traces)
        pair, _ = turn.micro.ask(slot, rows, within, turn.belief.cells, model.parameters.noise)
        first = Chosen(turn.lesson, slot, world.shares[pair])
        chance = model.chance(turn.belief, first)
        standing = f"{quote(word.id)} has a goodness of {goodness:.2f}"
        return Ask(
            word=_content(word),
            images=tuple(_content(course.images[image]) for image in world.images[pair]),
            goodness=goodness,
            p_correct=1 - chance if first.is_right(world) is False else chance,
            reason=f"{standing}, and this pair tells most about it",
        )

    def _test(self, words: Iterable[int], reason: str) -> Test:
        questions = (_content(self._syllabus.course.words[word]) for word in words)
        return Test(questions=tuple(questions), reason=reason)


def _goodness(turn: _Turn, slot: int) -> float:
    return min(float(turn.outlook[slot, GOODNESS]), 1.0)


def _possible(chances: Floats, turn: _Turn) -> Floats:
    """Move the chance of what is not wanted, or cannot be shown, to the best teach that is."""
    teachable = turn.micro.world.teachable & turn.open
    possible = np.concatenate([teachable, teachable & (len(turn.micro.world.images) > 1), [True]])
    kept: Floats = chances * possible
    kept[np.where(teachable, turn.outlook[:, GAIN], -np.inf).argmax()] += chances[~possible].sum()
    return kept


def _runners_up(turn: _Turn, chances: Floats, chosen: int) -> list[int]:
    """The other moves that could have been drawn, and then the other teaches, by their gain."""
    others = np.zeros(len(turn.outlook) + 1, bool)
    gains = np.concatenate([turn.outlook[:, GAIN], others])
    worthy = (chances > 0) | np.concatenate([turn.micro.world.teachable & turn.open, others])
    order: list[int] = np.lexsort((-gains, -chances)).tolist()
    return [move for move in order if move != chosen and worthy[move]]


def _content(entry: Word | Image) -> Content:
    return Content(entry.id, entry.payload)


def stop(cause: StopCause, finding: str) -> Choice:
    return Choice(Stop(cause=cause, reason=f"{cause}: {finding}"))
