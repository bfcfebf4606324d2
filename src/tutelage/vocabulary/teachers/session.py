"""The order of a session: urgent reviews, lessons in turn, other reviews, and then a stop."""

from math import inf

import numpy as np
from msgspec.structs import replace

from tutelage.core.actions import Choice, Options, Stop, StopCause, Test
from tutelage.core.arrays import Flags, Indices
from tutelage.core.errors import InvalidArgument
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import BREAK, come_back_at
from tutelage.core.wording import count, first_few, quote
from tutelage.vocabulary.course import TeacherSettings
from tutelage.vocabulary.models.belief import Belief
from tutelage.vocabulary.models.particle_filter import ParticleModel
from tutelage.vocabulary.models.records import STUCK_REST, stuck
from tutelage.vocabulary.teachers.lesson import LessonTeacher, stop
from tutelage.vocabulary.teachers.review import ReviewQueue, Urgency


class VocabularyTeacher:
    """A `Teacher`. Words that are fading fast come before new ones, and other reviews after."""

    def __init__(self, model: ParticleModel, settings: TeacherSettings) -> None:
        self._model = model
        self._lexicon = model.lexicon
        self._lessons = LessonTeacher(model, settings)

    def check(self, options: Options) -> None:
        if options.homework:
            raise InvalidArgument("a vocabulary course takes no homework", "options.homework")
        for word in options.goal:
            if self._lexicon.find_word(word, "options.goal") not in self._lexicon.place:
                raise InvalidArgument(f"the word {quote(word)} is retired", "options.goal")
        for field, images in (("include", options.include), ("exclude", options.exclude)):
            for image in images:
                self._lexicon.find_image(image, f"options.{field}")

    def decide(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        """Choose the next action, being careful not to trust an apparent break.

        If the last event is long past, the learner may have been away, or the caller may be dating
        its events in the past. Only the next event's time can tell. So unfinished work is put off
        by at most one review question, and by none if this learner's events were backdated before.
        """
        choice = self._decide(belief, options, randomness)
        if belief.is_back and not isinstance(choice.action, Stop):
            unfinished = self._decide(replace(belief, now=belief.last_time), options, randomness)
            if unfinished != choice and not isinstance(unfinished.action, Stop):
                choice = unfinished if belief.backdated else _shortened(choice, 1)
        return (
            choice if options.seconds_left is None else self._fitted(choice, options.seconds_left)
        )

    def _decide(self, belief: Belief, options: Options, randomness: RandomStream) -> Choice:
        records, wanted = belief.records, self._wanted(options)
        reviews = ReviewQueue(belief, wanted)
        aside = stuck(records) & wanted
        if aside.any():
            aside &= records["time"] + STUCK_REST > belief.session_start
        waiting = wanted & ~records["passed"] & ~aside
        hopeless = self._hopeless(aside, waiting)

        def teach(words: Flags) -> Choice | None:
            if not words.any():
                return None
            lesson = int(self._lexicon.lesson_of[words].min())
            return self._lessons.decide(belief, lesson, aside, options, randomness)

        def review(urgency: Urgency) -> Choice | None:
            batch = reviews.batch(urgency)
            return batch and self._lessons.review(belief, batch, options)

        relearn = teach(waiting & records["lapsed"])
        if relearn and not isinstance(relearn.action, Stop):
            return relearn
        choice = review(Urgency.BEFORE_NEW_WORDS) or (None if hopeless else teach(waiting))
        if choice and not isinstance(choice.action, Stop):
            return choice
        if later := review(Urgency.DUE if options.seconds_left is None else Urgency.AHEAD):
            return later
        ending = (choice or self._ending(aside, waiting)).action
        assert isinstance(ending, Stop)
        back = min(reviews.next_time(), records["time"].min(initial=inf, where=aside) + STUCK_REST)
        if back == inf or not belief.now:
            return Choice(ending)
        return Choice(replace(ending, come_back=come_back_at(max(back, belief.last_time + BREAK))))

    def _wanted(self, options: Options) -> Flags:
        lexicon = self._lexicon
        if not options.goal:
            return lexicon.lesson_of >= 0
        named = lexicon.lesson_of[[lexicon.word_index[word] for word in options.goal]]
        return np.isin(lexicon.lesson_of, named[named >= 0])

    def _hopeless(self, aside: Flags, waiting: Flags) -> bool:
        """Whether the two lessons before the next one have both ended with most words stuck."""
        if not (aside.any() and waiting.any()):
            return False
        lesson = int(self._lexicon.lesson_of[waiting].min())
        before = self._lexicon.lessons[max(lesson - 2, 0) : lesson]
        return len(before) == 2 and all(aside[words].mean() > 0.5 for words in before)

    def _ending(self, aside: Flags, waiting: Flags) -> Choice:
        if not aside.any():
            finding = "every lesson in the goal is passed, and no word is due for review"
            return stop(StopCause.MASTERED, finding)
        words: Indices = np.flatnonzero(aside)
        names = first_few(self._lexicon.course.words[word].id for word in words)
        rest = "later lessons wait" if waiting.any() else "nothing else is left to learn"
        finding = f"teaching has not helped with {count(len(words), 'word')} ({names}), and {rest}"
        return stop(StopCause.STUCK, finding)

    def _fitted(self, choice: Choice, seconds: float) -> Choice:
        """The choice, cut down to what fits in the time left."""
        action, costs = choice.action, self._model.parameters.costs
        if isinstance(action, Stop):
            return choice
        if isinstance(action, Test):
            words = (self._lexicon.word_index[question.id] for question in action.questions)
            each = [costs.test * self._lexicon.share_of_test(word) for word in words]
            if fit := np.count_nonzero(np.cumsum(each) <= seconds + 1e-6):
                return _shortened(choice, int(fit))
        elif getattr(costs, action.kind) <= seconds + 1e-6:
            return choice
        finding = f"nothing fits in the {int(max(seconds, 0))} seconds left of this session"
        return stop(StopCause.BUDGET, finding)


def _shortened(choice: Choice, questions: int) -> Choice:
    if not isinstance(test := choice.action, Test):
        return choice
    return replace(choice, action=replace(test, questions=test.questions[:questions]))
