"""Experiments, and their reports."""

from collections.abc import Iterable, Iterator

import msgspec

from tutelage.client.connection import make_id
from tutelage.client.courses import CourseCalls
from tutelage.client.learners import LearnerCalls
from tutelage.client.logs import LogCalls
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.events import Event
from tutelage.core.experiment_report import ExperimentReport, summarise
from tutelage.core.experiments import Arm, Experiment
from tutelage.core.learners import LearnerSummary
from tutelage.rpc.messages.mirror import from_message, to_message
from tutelage.v1 import experiments_pb2
from tutelage.v1 import learner_state_pb2 as pb


class ExperimentCalls(LearnerCalls, LogCalls, CourseCalls):
    def start_experiment(
        self,
        course: str,
        arms: Iterable[Arm],
        *,
        unit: str = "learner",
        salt: str = "",
        actor: str = "",
    ) -> Experiment:
        """Start splitting a course's learners between arms, and return the experiment.

        Args:
            arms: Two to six ways of teaching. The first is the baseline.
            unit: What is assigned to an arm: "learner" or "class".
            salt: An earlier experiment's salt, to repeat its split. By default the split is new.
            actor: Who started it.

        Raises:
            InvalidArgument: The unit or an arm is not valid.
            FailedPrecondition: Another experiment is running.
        """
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
        """End an experiment, by default the running one, and return it.

        Args:
            winner: The name of the arm to make live. With none, the live release stays.
            actor: Who ended it.

        Raises:
            NotFound: There is no such experiment.
            FailedPrecondition: It has already ended.
        """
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
        """Return an experiment, running or ended. With no id, return the latest.

        Raises:
            NotFound: There is no such experiment.
        """
        request = pb.GetExperimentRequest(course_id=course, experiment_id=experiment)
        response = self._state.GetExperiment(request, timeout=self._timeout)
        return from_message(response.experiment, Experiment)

    def list_experiments(self, course: str) -> Iterator[Experiment]:
        """Yield a course's experiments, newest first."""
        request = pb.ListExperimentsRequest(course_id=course)
        for page in self._pages(self._state.ListExperiments, request):
            yield from (from_message(experiment, Experiment) for experiment in page.experiments)

    def report_experiment(
        self, course: str, experiment: str = "", *, on_progress: OnProgress = ignore_progress
    ) -> ExperimentReport:
        """Compare the arms of an experiment, by default the latest, and return the results.

        This reads the course's whole log, and calls `on_progress` with the fraction done.

        Raises:
            NotFound: There is no such experiment.
        """
        from tutelage.registry import Engine  # most clients never need the teaching methods

        # List the learners first, so that the release read next has every item in their events.
        learners = list(self.list_learners(course))
        found = self.get_experiment(course, experiment)
        release, bundle = self.get_release(course, found.arms[0].release_id)
        grader = Engine(release.id, bundle).model

        def logs() -> Iterator[tuple[LearnerSummary, list[Event]]]:
            for done, log in enumerate(self.read_logs(course, learners), 1):
                yield log
                on_progress(done / len(learners))

        return summarise(found, grader, logs())


def _arm_message(arm: Arm) -> experiments_pb2.Arm:
    settings = {
        key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in arm.settings.items()
    }
    return to_message(msgspec.structs.replace(arm, settings=settings), experiments_pb2.Arm)
