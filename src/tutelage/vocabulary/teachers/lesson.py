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
from tutelage.vocabulary.models.belief import Belief, OpenLesson
from tutelage.vocabulary.models.lookahead import BEST, GAIN, GOODNESS, MicroController
from tutelage.vocabulary.models.observations import Chosen
from tutelage.vocabulary.models.particle_filter import ParticleModel
from tutelage.vocabulary.models.passes import needed
from tutelage.vocabulary.models.records import in_test, right_in_test
from tutelage.vocabulary.teachers.greedy import Greedy, LessonState
from tutelage.vocabulary.teachers.macro import MACROS, MacroState, draw, image_chances, time_left
from tutelage.vocabulary.teachers.review import ReviewBatch

TEACHERS = ("greedy", *MACROS)


class _Context(NamedTuple):
    """What one decision works from. `micro` chooses among the images that the request allows."""

    belief: Belief
    lesson: int
    opened: OpenLesson
    micro: MicroController
    lookahead: Singles
    open: Flags


class LessonTeacher:
    """Turns a controller's moves into actions, within a lesson's budget and a request's images."""

    def __init__(self, model: ParticleModel, settings: TeacherSettings) -> None:
        self._model = model
        self._lexicon = lexicon = model.lexicon
        self._settings = settings
        self._greedy = cache(lambda n: Greedy(lexicon.material(n), model.parameters))
        self._macro = cache(lambda n: MACROS[settings.name](lexicon.material(n), model.parameters))

    def decide(
        self, belief: Belief, lesson: int, aside: Flags, options: Options, randomness: RandomStream
    ) -> Choice:
        """Work on a lesson's words that are neither passed nor set `aside`."""
        words, budget = np.array(self._lexicon.lessons[lesson]), self._settings.budget
        records, name = belief.records[words], self._name(lesson)
        open_ = ~records["passed"] & ~aside[words]
        unasked = open_ & ~in_test(records) & ~records["known"]
        spent = records["seconds"].sum(dtype=float)
        can_test, can_teach = time_left(spent, budget, self._lexicon.course.costs)
        begun = (in_test(records) & open_).any()
        if not can_teach:
            if unasked.any() and (can_test or begun):
                reason = f"only the test of lesson {name} fits the time left"
                return Choice(self._test(words[unasked], reason))
            return stop(StopCause.BUDGET, f"lesson {name} is not passed in {budget:g} s")
        context = self._context(belief, lesson, open_, options)
        if context is None or not (context.micro.material.teachable & open_).any():
            return stop(StopCause.EXHAUSTED, f"the request allows no image for lesson {name}")

        mark = needed(records, self._lexicon.course.pass_mark)
        now = LessonState(
            records,
            context.lookahead,
            belief.cells,
            belief.known,
            open_,
            context.micro.material.teachable,
            mark,
            context.opened.taught,
        )
        # Once the pass mark is met, the words that were missed only need a teach.
        met = np.count_nonzero(right_in_test(records) | records["passed"]) >= mark
        owed = np.flatnonzero(open_ & now.teachable & (records["asked_at"] > 0) & ~records["right"])
        if met and len(owed := owed[records["taught_at"][owed] < records["asked_at"][owed]]):
            return Choice(self._teach(context, int(owed[0]), "was missed, and has"))
        if self._settings.name not in MACROS:
            slots, reason = self._greedy(lesson).move(now)
            if reason:
                return Choice(self._test(words[slots], reason))
            best, *others = (self._teach(context, slot) for slot in slots[: options.top_k].tolist())
            return Choice(best, tuple(others))
        if begun and unasked.any():
            return Choice(self._test(words[unasked], f"the test of lesson {name} is not finished"))
        if self._macro(lesson).pretests and not records["asked_at"][open_].any():
            return Choice(self._test(words[open_], f"lesson {name} begins with a test"))
        missed = open_ & ~records["right"]
        macro_state = MacroState(
            context.lookahead,
            belief.cells,
            np.array(now.taught),
            np.array(records["asked_at"].any()),
            missed if missed.any() else open_,
        )
        return self._draw(context, macro_state, options.top_k, randomness)

    def review(self, belief: Belief, batch: ReviewBatch, options: Options) -> Choice:
        """Test or teach a batch of review words. A word with no allowed image is tested."""
        chance = f"about {batch.recall.mean():.0%}"
        word = self._lexicon.course.words[batch.words[0]]
        images = self._lexicon.images_of(word, *self._allowed(options))
        if not (batch.teach and images):
            return Choice(self._test(batch.words, f"review: the chance of recall is {chance}"))
        record = belief.records[batch.words[0]]
        action = Teach(
            word=_content(word),
            image=_content(self._lexicon.course.images[images[record["teaches"] % len(images)]]),
            negative=False,
            goodness=float(record["goodness"] * batch.recall[0]),
            reason=f"review: the chance of recalling {quote(word.id)} is {batch.recall[0]:.0%}",
        )
        return Choice(action)

    def _name(self, lesson: int) -> str:
        return quote(self._lexicon.course.words[self._lexicon.lessons[lesson][0]].lesson)

    def _allowed(self, options: Options) -> tuple[set[int] | None, set[int]]:
        index = self._lexicon.image_index
        return {index[n] for n in options.include} or None, {index[n] for n in options.exclude}

    def _context(
        self, belief: Belief, lesson: int, open_: Flags, options: Options
    ) -> _Context | None:
        model = self._model
        micro, opened = model.micro(lesson), model.open_lesson(belief, lesson)
        if not (options.include or options.exclude):
            return _Context(belief, lesson, opened, micro, opened.lookahead, open_)
        if not (allowed := self._lexicon.images_for(lesson, *self._allowed(options))):
            return None
        micro = MicroController(micro.material.among(allowed), micro.grid)
        lookahead = model.lookaheads(micro, opened.particle_sets, belief.cells, range(len(open_)))
        return _Context(belief, lesson, opened, micro, lookahead, open_)

    def _draw(
        self, context: _Context, now: MacroState, top_k: int, randomness: RandomStream
    ) -> Choice:
        macro, words = self._macro(context.lesson), len(context.opened.particle_sets)
        chances, rng = _possible(macro.chances(now), context), randomness.generator("move")
        move, showings, image_chance = int(draw(chances, rng)), None, 1.0
        if macro.focus is not None:
            by_image = image_chances(context.micro.material, macro.focus)
            showings = draw(by_image, rng).tolist()
            image_chance = by_image[move, showings[move]] if move < words else 1.0
        moves = [move, *_runners_up(context, chances, move)[: top_k - 1]] if top_k > 1 else [move]
        best, *others = (self._action(context, one, showings) for one in moves)
        return Choice(best, tuple(others), float(chances[move] * image_chance))

    def _action(self, context: _Context, move: int, showings: list[int] | None) -> Action:
        material = context.micro.material
        kind, slot = divmod(move, len(material.words))
        if kind == 0:
            return self._teach(context, slot, showing=showings[slot] if showings else None)
        if kind == 1:
            return self._ask(context, slot)
        goodness = float(context.lookahead[context.open, GOODNESS].mean())
        expected = self._model.p_correct(context.lesson, goodness) * context.open.sum()
        reason = f"about {expected:.1f} of {context.open.sum()} are expected to be right"
        return self._test(np.array(material.words)[context.open], reason)

    def _teach(
        self, context: _Context, slot: int, has: str = "has", showing: int | None = None
    ) -> Teach:
        """Teach a word with this showing, by default the one with the largest expected gain."""
        course, material = self._lexicon.course, context.micro.material
        word, goodness = course.words[material.words[slot]], _goodness(context, slot)
        reason = f"{quote(word.id)} {has} a goodness of {goodness:.2f}"
        if showing is None:
            showing = int(context.lookahead[slot, BEST])
            reason += f", and this image should add {context.lookahead[slot, GAIN]:z.2f}"
        image, negative = divmod(int(material.showings[slot, showing]), 2)
        return Teach(
            word=_content(word),
            image=_content(course.images[image]),
            negative=bool(negative),
            goodness=goodness,
            reason=reason,
        )

    def _ask(self, context: _Context, slot: int) -> Ask:
        model, material, course = self._model, context.micro.material, self._lexicon.course
        word, goodness = course.words[material.words[slot]], _goodness(context, slot)
        rows, within = model.particles(context.micro, context.opened.particle_sets)
        pair, _ = context.micro.ask(
            slot, rows, within, context.belief.cells, model.parameters.noise
        )
        first = Chosen(context.lesson, slot, material.shares[pair])
        chance = model.chance(context.belief, first)
        standing = f"{quote(word.id)} has a goodness of {goodness:.2f}"
        return Ask(
            word=_content(word),
            images=tuple(_content(course.images[image]) for image in material.images[pair]),
            goodness=goodness,
            p_correct=1 - chance if first.is_right(material) is False else chance,
            reason=f"{standing}, and this pair tells most about it",
        )

    def _test(self, words: Iterable[int], reason: str) -> Test:
        questions = (_content(self._lexicon.course.words[word]) for word in words)
        return Test(questions=tuple(questions), reason=reason)


def _goodness(context: _Context, slot: int) -> float:
    return min(float(context.lookahead[slot, GOODNESS]), 1.0)


def _possible(chances: Floats, context: _Context) -> Floats:
    """Give the probability of any move that is not allowed to the best teach that is."""
    teachable = context.micro.material.teachable & context.open
    possible = np.concatenate(
        [teachable, teachable & (len(context.micro.material.images) > 1), [True]]
    )
    kept: Floats = chances * possible
    kept[np.where(teachable, context.lookahead[:, GAIN], -np.inf).argmax()] += chances[
        ~possible
    ].sum()
    return kept


def _runners_up(context: _Context, chances: Floats, chosen: int) -> list[int]:
    """The other moves that could have been drawn, and then the other teaches, by their gain."""
    others = np.zeros(len(context.lookahead) + 1, bool)
    gains = np.concatenate([context.lookahead[:, GAIN], others])
    worthy = (chances > 0) | np.concatenate(
        [context.micro.material.teachable & context.open, others]
    )
    order: list[int] = np.lexsort((-gains, -chances)).tolist()
    return [move for move in order if move != chosen and worthy[move]]


def _content(entry: Word | Image) -> Content:
    return Content(entry.id, entry.payload)


def stop(cause: StopCause, finding: str) -> Choice:
    return Choice(Stop(cause=cause, reason=f"{cause}: {finding}"))
