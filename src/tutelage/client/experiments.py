"""Experiments, and their reports."""

from collections.abc import Iterable, Iterator

import msgspec

from tutelage.client.connection import make_id
from tutelage.client.courses import CourseCalls
from tutelage.client.learners import LearnerCalls
from tutelage.core.experiment_report import ExperimentReport, summarise
from tutelage.core.experiments import Arm, Experiment
from tutelage.core.protocols import OnProgress, ignore_progress
from tutelage.rpc.messages.mirror import from_message, to_message
from tutelage.v1 import experiments_pb2
from tutelage.v1 import learner_state_pb2 as pb


class ExperimentCalls(LearnerCalls, CourseCalls):
    def start_experiment(
        self,
        course: str,
        arms: Iterable[Arm],
        *,
        unit: str = "learner",
        salt: str = "",
        actor: str = "",
    ) -> Experiment:
        """Split learners between arms, by "learner" or by "class". The first is the baseline."""
        request = pb.StartExperimentRequest(
            course_id=course,
            arms=map(_arm_message, arms),
            unit=unit,
            salt=salt,
            request_id=make_id(),
            actor=actor,
        )
        response = self._state.StartExperiment(request, timeout=self._document_timeout)
        return from_message(response.experiment, Experiment)

    def end_experiment(
        self, course: str, experiment: str = "", *, winner: str = "", actor: str = ""
    ) -> Experiment:
        """End the running experiment, and make the arm named `winner` live."""
        request = pb.EndExperimentRequest(
            course_id=course,
            experiment_id=experiment,
            winner=winner,
            request_id=make_id(),
            actor=actor,
        )
        response = self._state.EndExperiment(request, timeout=self._timeout)
        return from_message(response.experiment, Experiment)

    def get_experiment(self, course: str, experiment: str = "") -> Experiment:
        """An experiment, running or not. With no id, the latest."""
        request = pb.GetExperimentRequest(course_id=course, experiment_id=experiment)
        response = self._state.GetExperiment(request, timeout=self._timeout)
        return from_message(response.experiment, Experiment)

    def list_experiments(self, course: str) -> Iterator[Experiment]:
        """A course's experiments, newest first."""
        request = pb.ListExperimentsRequest(course_id=course)
        for page in self._pages(self._state.ListExperiments, request):
            yield from (from_message(experiment, Experiment) for experiment in page.experiments)

    def report_experiment(
        self, course: str, experiment: str = "", *, on_progress: OnProgress = ignore_progress
    ) -> ExperimentReport:
        """Compare the arms of an experiment, by default the latest. It reads the whole log."""
        from tutelage.registry import Engine  # most clients never need the teaching methods

        # Learners come first, so that the release read after them knows every item of theirs.
        learners = list(self.list_learners(course))
        found = self.get_experiment(course, experiment)
        release, bundle = self.get_release(course, found.arms[0].release_id)
        grader = Engine(release.id, bundle).model
        return summarise(found, grader, learners, self.list_events(course), on_progress)


def _arm_message(arm: Arm) -> experiments_pb2.Arm:
    settings = {
        key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in arm.settings.items()
    }
    return to_message(msgspec.structs.replace(arm, settings=settings), experiments_pb2.Arm)
