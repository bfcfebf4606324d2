"""The course of a lesson, whichever macro-controller leads it."""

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
from tutelage.core.arrays import Floats
from tutelage.core.errors import InvalidArgument
from tutelage.core.progress import Progress
from tutelage.core.randomness import Dice
from tutelage.core.words import quote
from tutelage.vocabulary.belief import Belief, Page
from tutelage.vocabulary.course import Image, TeacherSettings, Word
from tutelage.vocabulary.macro import MACROS, Situation, draw, image_chances, time_left
from tutelage.vocabulary.micro import BEST, GAIN, GOODNESS, Micro
from tutelage.vocabulary.model import ParticleModel
from tutelage.vocabulary.observations import Chosen


class _Turn(NamedTuple):
    """What one decision works from. `micro` chooses among the images that the request allows."""

    belief: Belief
    lesson: int
    page: Page
    micro: Micro
    now: Situation


class VocabularyTeacher:
    """Takes the lessons in order, and stays with each until it is passed or its time is up."""

    def __init__(self, model: ParticleModel, settings: TeacherSettings) -> None:
        self._model = model
        self._syllabus = syllabus = model.syllabus
        self._budget = settings.budget
        self._macro = cache(lambda n: MACROS[settings.name](syllabus.world(n), model.parameters))

    def check(self, options: Options) -> None:
        for word in options.goal:
            if self._syllabus.find_word(word, "options.goal") not in self._syllabus.place:
                raise InvalidArgument(f"the word {quote(word)} is retired", "options.goal")
        for field, images in (("include", options.include), ("exclude", options.exclude)):
            for image in images:
                self._syllabus.find_image(image, f"options.{field}")

    def decide(self, belief: Belief, progress: Progress, options: Options, dice: Dice) -> Choice:
        lesson = self._next_lesson(belief, options)
        if lesson is None:
            return _stop(StopCause.MASTERED, "every lesson in the goal is passed")
        words = self._syllabus.lessons[lesson]
        name = quote(self._syllabus.course.words[words[0]].lesson)
        seconds, taught, asked, right, _ = belief.progress[lesson].item()
        unasked = [word for slot, word in enumerate(words) if not asked >> slot & 1]
        if asked and unasked and not taught:
            return Choice(self._test(unasked, f"the test of lesson {name} is not finished"))
        can_test, can_teach = time_left(seconds, self._budget, self._syllabus.course.costs)
        just_failed = asked and not taught
        if not can_test or (just_failed and not can_teach):
            return _stop(StopCause.BUDGET, f"lesson {name} is not passed in {self._budget:g} s")
        if not can_teach:
            return Choice(self._test(words, f"only the test of lesson {name} fits the time left"))
        if (micro := self._narrowed(lesson, options)) is None:
            return _stop(StopCause.EXHAUSTED, f"the request allows no image for lesson {name}")

        page, cells = self._model.page(belief, lesson), belief.cells
        outlook = page.outlook
        if micro is not self._model.micro(lesson):
            outlook = self._model.outlooks(micro, page.traces, cells, range(len(words)))
        missed = np.array([not right >> slot & 1 for slot in range(len(words))])
        now = Situation(outlook, cells, np.array(taught), np.array(asked > 0), missed)
        return self._choose(_Turn(belief, lesson, page, micro, now), options.top_k, dice)

    def _next_lesson(self, belief: Belief, options: Options) -> int | None:
        syllabus, waiting = self._syllabus, ~belief.progress["passed"]
        if options.goal:
            places = (syllabus.place.get(syllabus.word_index[word]) for word in options.goal)
            waiting &= np.isin(np.arange(len(waiting)), [place[0] for place in places if place])
        first = int(waiting.argmax())
        return first if waiting[first] else None

    def _narrowed(self, lesson: int, options: Options) -> Micro | None:
        micro: Micro = self._model.micro(lesson)
        if not (options.include or options.exclude):
            return micro
        index = self._syllabus.image_index
        allowed = self._syllabus.images_for(
            lesson,
            {index[name] for name in options.include} or None,
            {index[name] for name in options.exclude},
        )
        return Micro(micro.world.among(allowed), micro.grid) if allowed else None

    def _choose(self, turn: _Turn, top_k: int, dice: Dice) -> Choice:
        macro, words = self._macro(turn.lesson), len(turn.page.traces)
        chances = _possible(macro.chances(turn.now), turn)
        move, showings = int(chances.argmax()), turn.now.outlook[:, BEST].astype(int)
        image_chance = 1.0
        if chances[move] < 1 or macro.focus is not None:
            rng = dice.generator("move")
            move = int(draw(chances, rng))
            if macro.focus is not None:
                by_image = image_chances(turn.micro.world, macro.focus)
                showings = draw(by_image, rng)
                image_chance = by_image[move, showings[move]] if move < words else 1.0
        moves = [move, *_runners_up(turn, chances, move)[: top_k - 1]] if top_k > 1 else [move]
        best, *others = (self._action(turn, one, showings.tolist()) for one in moves)
        return Choice(best, tuple(others), float(chances[move] * image_chance))

    def _action(self, turn: _Turn, move: int, showings: list[int]) -> Action:
        course, world = self._syllabus.course, turn.micro.world
        kind, slot = divmod(move, len(world.words))
        if kind == 2:
            goodness = float(turn.now.outlook[:, GOODNESS].mean())
            expected = self._model.p_correct(turn.lesson, goodness) * len(world.words)
            return self._test(
                world.words, f"about {expected:.1f} right are expected, and {world.needed} pass"
            )
        word, goodness = (
            course.words[world.words[slot]],
            min(float(turn.now.outlook[slot, GOODNESS]), 1.0),
        )
        standing = f"{quote(word.id)} has a goodness of {goodness:.2f}"
        if kind == 1:
            return self._ask(turn, slot, word, goodness, standing)
        image, negative = divmod(int(world.showings[slot, showings[slot]]), 2)
        if self._macro(turn.lesson).focus is None:
            standing += f", and this image should add {turn.now.outlook[slot, GAIN]:z.2f}"
        return Teach(
            word=_content(word),
            image=_content(course.images[image]),
            negative=bool(negative),
            goodness=goodness,
            reason=standing,
        )

    def _ask(self, turn: _Turn, slot: int, word: Word, goodness: float, standing: str) -> Ask:
        model, world = self._model, turn.micro.world
        rows, within = model.particles(turn.micro, turn.page.traces)
        pair, _ = turn.micro.ask(slot, rows, within, turn.now.cells, model.parameters.noise)
        first = Chosen(turn.lesson, slot, world.shares[pair])
        chance = model.chance(turn.belief, first)
        return Ask(
            word=_content(word),
            images=tuple(_content(self._syllabus.course.images[i]) for i in world.images[pair]),
            goodness=goodness,
            p_correct=1 - chance if first.is_right(world) is False else chance,
            reason=f"{standing}, and this pair tells most about it",
        )

    def _test(self, words: list[int], reason: str) -> Test:
        questions = (_content(self._syllabus.course.words[word]) for word in words)
        return Test(questions=tuple(questions), reason=reason)


def _possible(chances: Floats, turn: _Turn) -> Floats:
    """Move the chance of what the allowed images cannot do to the best teach that they can."""
    world = turn.micro.world
    if world.teachable.all() and len(world.images) > 1:
        return chances
    possible = np.concatenate([world.teachable, world.teachable & (len(world.images) > 1), [True]])
    best = np.where(world.teachable, turn.now.outlook[:, GAIN], -np.inf).argmax()
    kept: Floats = chances * possible
    kept[best] += chances[~possible].sum()
    return kept


def _runners_up(turn: _Turn, chances: Floats, chosen: int) -> list[int]:
    """The other moves that could have been drawn, and then the other teaches, by their gain."""
    others = np.zeros(len(turn.now.outlook) + 1, bool)
    gains = np.concatenate([turn.now.outlook[:, GAIN], others])
    worthy = (chances > 0) | np.concatenate([turn.micro.world.teachable, others])
    order: list[int] = np.lexsort((-gains, -chances)).tolist()
    return [move for move in order if move != chosen and worthy[move]]


def _content(entry: Word | Image) -> Content:
    return Content(entry.id, entry.payload)


def _stop(cause: StopCause, finding: str) -> Choice:
    return Choice(Stop(cause=cause, reason=f"{cause}: {finding}"))
