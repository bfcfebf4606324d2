"""How well a simulated learner was placed."""

import numpy as np

from tutelage.core.randomness import RandomStream
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.simulation.pupils import SkillsPupil


class PlacementTally:
    """Follows one pupil's events, from before the first."""

    def __init__(self, model: SkillsModel, pupil: SkillsPupil) -> None:
        self._model, self._active = model, model.graph.active
        self._known = np.array(list(pupil.known.values()), bool)
        self._placed = model.initial(RandomStream("", 0))
        self._questions = self._before_new = 0
        self._reached_new = False

    def add(self, belief: Belief, placement: bool, known: bool) -> None:
        """Count an event. `known` is whether the pupil already knew its item's skills."""
        self._reached_new |= not (placement or known)
        self._before_new += not self._reached_new
        if placement:
            self._questions += 1
            self._placed = belief

    def tallies(self) -> dict[str, tuple[float, float]]:
        """Skills are judged as they stood after the last placement question."""
        skipped = self._model.flags(self._placed)[self._active]
        return {
            "placement_questions": (self._questions, 1),
            "questions_before_new_work": (self._before_new, 1),
            "judged_rightly_share": (int((skipped == self._known).sum()), len(skipped)),
            "skipped_but_unknown_share": (int((skipped > self._known).sum()), int(skipped.sum())),
        }
