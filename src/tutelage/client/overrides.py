"""Changing a learner's standing without answers: marks, seeds, and requests for a placement."""

from collections.abc import Sequence
from typing import Literal

from tutelage.client.insights import InsightCalls
from tutelage.client.learners import LearnerCalls, skill_list
from tutelage.core.errors import NotFound
from tutelage.core.events import Mark, PlacementRequest, Receipt, Seed
from tutelage.core.ids import derive_id


class OverrideCalls(InsightCalls, LearnerCalls):
    def mark_learner(
        self,
        course: str,
        learner: str,
        skills: Sequence[str],
        state: Literal["mastered", "open"],
        *,
        event_id: str | None = None,
    ) -> Receipt:
        """Record a teacher's decision that some skills are mastered, or are to be taught afresh.

        It is no evidence for a refit, and `void_event` takes it back.

        Args:
            event_id: Pass your own to make repeats of this call harmless.

        Raises:
            InvalidArgument: `skills` is empty, or names a skill that the course lacks.
        """
        return self.record(course, learner, Mark(skill_list(skills), state), event_id=event_id)

    def place_learner(self, course: str, learner: str, *, event_id: str | None = None) -> Receipt:
        """Start a new placement, as after a holiday. A new learner gets one without this.

        Args:
            event_id: Pass your own to make repeats of this call harmless.

        Raises:
            InvalidArgument: The course has no `placement`.
        """
        return self.record(course, learner, PlacementRequest(), event_id=event_id)

    def seed_learner(
        self, course: str, learner: str, source: str, *, event_id: str | None = None
    ) -> Receipt:
        """Start a learner where they stand in the course `source`, on the skills that both have.

        Skills that they have answered in `course`, or that a teacher has marked, stay as they are.

        Args:
            event_id: By default a repeat is a duplicate until the learner does more in `source`,
                even if the seed was voided. Pass a new id to seed them again all the same.

        Raises:
            InvalidArgument: The courses have no skill in common.
            NotFound: The learner has worked on none of those skills in `source`, and was never
                seeded from it.
        """
        seed = Seed(source)
        if event_id is not None:
            return self.record(course, learner, seed, event_id=event_id)
        try:
            event_id = derive_id("seed", source, str(self.get_learner(source, learner).events))
            return self.record(course, learner, seed, event_id=event_id)
        except NotFound:  # what the id came from may have gone since an earlier call succeeded
            for step in reversed(self.trace_learner(course, learner).steps):
                if isinstance(done := step.event.interaction, Seed) and done.course_id == source:
                    return self.record(course, learner, seed, event_id=step.event.id)
            raise
