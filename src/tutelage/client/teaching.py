"""Asking what a learner should do next."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from tutelage.client.connection import Connection, make_id
from tutelage.client.learners import read_interaction
from tutelage.core.actions import Decision, Options, Turn
from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.core.events import Event, Interaction
from tutelage.rpc.messages.decisions import options_message, read_decision, turn_message
from tutelage.rpc.messages.events import read_error, read_receipt, write_event
from tutelage.v1 import policy_pb2


class TeachingCalls(Connection):
    def next_action(
        self,
        course: str,
        learner: str,
        *,
        goal: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        top_k: int = 1,
        seconds_left: float | None = None,
        class_id: str = "",
    ) -> Decision:
        """What the learner should do next. The keywords are those of `Options`.

        `class_id` picks the arm of a learner whose class is not stored yet.
        """
        options = options_message(
            Options(
                goal=goal, include=include, exclude=exclude, top_k=top_k, seconds_left=seconds_left
            )
        )
        request = policy_pb2.NextActionRequest(
            course_id=course, learner_id=learner, options=options, class_id=class_id
        )
        return read_decision(self._policy.NextAction(request, timeout=self._timeout).decision)

    def step(
        self,
        course: str,
        learner: str,
        interaction: Interaction | None = None,
        *,
        item: str | None = None,
        score: float | None = None,
        viewed: bool = False,
        event_id: str | None = None,
        at: datetime | None = None,
        attempt: int = 1,
        hints: int = 0,
        duration: float | None = None,
        decision_id: str = "",
        goal: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        top_k: int = 1,
        seconds_left: float | None = None,
        class_id: str = "",
    ) -> Decision:
        """`record` and then `next_action`, in one call."""
        options = options_message(
            Options(
                goal=goal, include=include, exclude=exclude, top_k=top_k, seconds_left=seconds_left
            )
        )
        request = policy_pb2.StepRequest(
            course_id=course, learner_id=learner, options=options, class_id=class_id
        )
        interaction = read_interaction(interaction, item, score, viewed, attempt, hints)
        write_event(Event(make_id(event_id), interaction, at, duration, decision_id), request.event)
        response = self._policy.Step(request, timeout=self._timeout)
        return read_decision(response.decision, read_receipt(response.receipt))

    def next_action_batch(
        self,
        course: str,
        learners: Iterable[str],
        *,
        goal: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        top_k: int = 1,
        seconds_left: float | None = None,
        class_id: str = "",
    ) -> list[Decision | TutelageError]:
        """For each of up to 256 learners, a decision or the reason that there is none."""
        options = options_message(
            Options(
                goal=goal, include=include, exclude=exclude, top_k=top_k, seconds_left=seconds_left
            )
        )
        if isinstance(learners, str):
            raise InvalidArgument("learners takes a list of ids, not one id", "learners")
        request = policy_pb2.BatchNextActionRequest(course_id=course)
        for learner in learners:
            request.rows.add(learner_id=learner, options=options, class_id=class_id)
        return _read_results(self._policy.BatchNextAction(request, timeout=self._timeout).results)

    def step_batch(self, course: str, turns: Iterable[Turn]) -> list[Decision | TutelageError]:
        """For each of up to 256 turns, a decision or the reason that nothing was recorded."""
        request = policy_pb2.BatchStepRequest(course_id=course, rows=map(turn_message, turns))
        return _read_results(self._policy.BatchStep(request, timeout=self._timeout).results)


def _read_results(results: Iterable[policy_pb2.TurnResult]) -> list[Decision | TutelageError]:
    return [
        read_error(result.error)
        if result.HasField("error")
        else read_decision(
            result.decision, read_receipt(result.receipt) if result.HasField("receipt") else None
        )
        for result in results
    ]
