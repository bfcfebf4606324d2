"""A vocabulary course as indices and arrays.

Each lesson considers only its own words, their best images and a few rival concepts. So the cost of
a step does not grow with the size of the course.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from itertools import islice

import numpy as np

from tutelage.core.arrays import Flags, Indices, Singles
from tutelage.core.caches import cached_method
from tutelage.core.courses import find_entry
from tutelage.vocabulary.course import CLEAR, FLOOR, PLAIN_FLOOR, VocabularyCourse, Word

_POSITIVES = 10  # images considered for teaching a word
_NEGATIVES = 6
_REVEALED = 2000.0
_MAX_RIVALS = 14  # concepts that a lesson tracks beside its words' own


class Lexicon:
    """An index of a course's words, images and lessons, numbered in the course's order.

    Attributes:
        lessons: Each lesson's words that are not retired.
        place: For each of those words, its lesson and its position there.
        lesson_of: Each word's lesson, or -1 if it is retired.
    """

    def __init__(self, course: VocabularyCourse) -> None:
        self.course = course
        self.word_index = {word.id: index for index, word in enumerate(course.words)}
        self.image_index = {image.id: index for index, image in enumerate(course.images)}
        by_name = defaultdict(list)
        for index, word in enumerate(course.words):
            if not word.retired:
                by_name[word.lesson].append(index)
        self.lessons = list(by_name.values())
        self.place = {
            word: (lesson, slot)
            for lesson, words in enumerate(self.lessons)
            for slot, word in enumerate(words)
        }
        self.lesson_of = np.array([self.place.get(n, (-1,))[0] for n in range(len(course.words))])
        self._pictures = defaultdict(list)
        for index, image in enumerate(course.images):
            for concept, share in image.concepts.items():
                if share >= CLEAR and not image.retired:
                    self._pictures[concept].append((-share, index))
        for pictures in self._pictures.values():
            pictures.sort()
        self.material = cached_method(self._material)

    def find_word(self, name: str, field: str) -> int:
        return find_entry(self.course, self.word_index, "word", name, field)

    def find_image(self, name: str, field: str) -> int:
        return find_entry(self.course, self.image_index, "image", name, field)

    def share_of_test(self, word: int) -> float:
        """The fraction of its lesson's test that one question on this word makes up."""
        return 1 / len(self.lessons[self.place[word][0]]) if word in self.place else 0.0

    def images_of(self, word: Word, only: Set[int] | None, without: Set[int]) -> list[int]:
        """The allowed images that show a word most clearly, the clearest first."""
        pictures = (image for _, image in self._pictures[word.means])
        allowed = (i for i in pictures if i not in without and (only is None or i in only))
        return list(islice(allowed, _POSITIVES))

    def images_for(
        self, lesson: int, only: Set[int] | None = None, without: Set[int] = frozenset()
    ) -> list[int]:
        """For each of a lesson's words, the allowed images that show it most clearly."""
        words = (self.course.words[word] for word in self.lessons[lesson])
        return sorted({image for word in words for image in self.images_of(word, only, without)})

    def typical_material(self) -> "LessonMaterial":
        """A lesson of the median size, on which teachers are tuned."""
        by_size = sorted(range(len(self.lessons)), key=lambda lesson: len(self.lessons[lesson]))
        return self.material(by_size[len(by_size) // 2])

    def vague_words(self) -> list[str]:
        """The words that cannot be taught apart from a rival concept that fits all their images."""
        words, images = (self.course.words[word] for word in self.place), self.course.images

        def has_rival(concept: str) -> bool:
            pictures = [images[index].concepts for _, index in self._pictures[concept]]
            rivals = pictures[0].keys() - {concept}
            return any(all(p.get(rival, 0) >= p[concept] for p in pictures) for rival in rivals)

        return [word.id for word in words if has_rival(word.means)]

    def _material(self, lesson: int) -> "LessonMaterial":
        course, words = self.course, self.lessons[lesson]
        meanings = [course.words[word].means for word in words]
        images = self.images_for(lesson)
        columns = list(course.concepts)
        if len(columns) > len(set(meanings)) + _MAX_RIVALS:
            seen: Counter[str] = Counter()
            for index in images:
                seen.update(course.images[index].concepts)
            rivals = [concept for concept, _ in seen.most_common() if concept not in meanings]
            columns = [*dict.fromkeys(meanings), *rivals[: _MAX_RIVALS - 1], ""]
        return LessonMaterial(course, words, columns, images)


class LessonMaterial:
    """The words, concepts and images of one lesson, as arrays.

    A *showing* is an image together with what is said of it. It is numbered 2 * image for "this
    shows the word", and 2 * image + 1 for "this does not".

    Args:
        columns: The concepts that the learner weighs. "" stands for any other.
        images: Those that the teacher chooses among.

    Attributes:
        meanings: Each word's column.
        needed: How many right answers pass a test.
        shares: How much of each concept each of `images` shows, which is C in `particles`.
        teachable: The words that at least one of those images shows.
        showings: For each word, the showings that are worth considering.
        log_likelihoods: The log likelihoods of those showings, by word, showing and column.
    """

    def __init__(
        self, course: VocabularyCourse, words: list[int], columns: list[str], images: list[int]
    ) -> None:
        self._course = course
        self.words = words
        self.columns = {concept: column for column, concept in enumerate(columns)}
        self.meanings = np.array([self.columns[course.words[word].means] for word in words])
        self.needed = math.ceil(course.pass_mark * len(words) - 1e-9)
        self.log_likelihood = cached_method(self._log_likelihood)
        self.images = np.array(images)
        self.shares = self.shares_of(images)

        own = self.shares[:, self.meanings].T
        shown = own > (FLOOR + CLEAR) / 2
        self.teachable: Flags = shown.sum(1) > 0
        positives = np.argsort(-own, axis=1, kind="stable")[:, :_POSITIVES]
        negatives = np.argsort(shown - self.shares.max(1), axis=1, kind="stable")[:, :_NEGATIVES]
        showings = np.hstack([2 * self.images[positives], 2 * self.images[negatives] + 1])
        # Replace any untrue showing with the word's clearest image, so that rows stay equally long.
        true = np.hstack(
            [np.take_along_axis(shown, positives, 1), ~np.take_along_axis(shown, negatives, 1)]
        )
        self.showings: Indices = np.where(true, showings, showings[:, :1])
        self.log_likelihoods = np.array(
            [list(map(self.log_likelihood, row)) for row in self.showings.tolist()]
        )
        self.positive_shares = np.take_along_axis(own * shown, positives, 1)

    def among(self, images: Iterable[int]) -> "LessonMaterial":
        """The same lesson, with other images to choose from."""
        return LessonMaterial(self._course, self.words, list(self.columns), list(images))

    def shares_of(self, images: Iterable[int]) -> Singles:
        return np.exp([self.log_likelihood(2 * image) for image in images])

    def revelation(self, column: int) -> int:
        """An imaginary showing that makes any learner sure of a concept, used for known words."""
        return -1 - column

    def _log_likelihood(self, showing: int) -> Singles:
        shares = np.zeros(len(self.columns), np.float32)
        if showing < 0:
            shares[-1 - showing] = _REVEALED
            return shares
        for concept, share in self._course.images[showing // 2].concepts.items():
            if concept in self.columns:  # the others differ from image to image, so none gains
                shares[self.columns[concept]] = share
        floor = PLAIN_FLOOR if shares.max() > 1 - PLAIN_FLOOR else FLOOR
        return np.log(np.maximum(1 - shares if showing % 2 else shares, floor))
