"""Asking what a learner should do next."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from tutelage.client.connection import Connection, make_id
from tutelage.client.learners import read_interaction
from tutelage.core.actions import Decision, Homework, Options, Turn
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
        homework: Homework | None = None,
        class_id: str = "",
    ) -> Decision:
        """Ask what a learner should do next. Nothing is recorded.

        The keywords are those of `Options`, and `class_id`, which picks the experiment arm of a
        learner whose class is not stored yet.

        Returns:
            A decision. Its action is a `Stop` if there is nothing to offer.

        Raises:
            InvalidArgument: An option is out of range, or names something that the course lacks.
        """
        options = options_message(
            Options(
                goal=goal,
                include=include,
                exclude=exclude,
                top_k=top_k,
                seconds_left=seconds_left,
                homework=homework,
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
        skills: Sequence[str] = (),
        difficulty: float | None = None,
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
        homework: Homework | None = None,
        class_id: str = "",
    ) -> Decision:
        """Record an event and ask what the learner should do next, in one call.

        It takes the arguments of `record` and `next_action`, and raises the errors of both.

        Returns:
            The next decision, with the event's `receipt`, and the `changes` that it made.
        """
        options = options_message(
            Options(
                goal=goal,
                include=include,
                exclude=exclude,
                top_k=top_k,
                seconds_left=seconds_left,
                homework=homework,
            )
        )
        request = policy_pb2.StepRequest(
            course_id=course, learner_id=learner, options=options, class_id=class_id
        )
        interaction = read_interaction(
            interaction, item, score, viewed, attempt, hints, skills, difficulty
        )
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
        homework: Homework | None = None,
        class_id: str = "",
    ) -> list[Decision | TutelageError]:
        """Do `next_action` for up to 256 learners, with the same options.

        Returns:
            For each learner in order, a decision, or the error that prevented one.
        """
        options = options_message(
            Options(
                goal=goal,
                include=include,
                exclude=exclude,
                top_k=top_k,
                seconds_left=seconds_left,
                homework=homework,
            )
        )
        if isinstance(learners, str):
            raise InvalidArgument("learners takes a list of ids, not one id", "learners")
        request = policy_pb2.BatchNextActionRequest(course_id=course)
        for learner in learners:
            request.rows.add(learner_id=learner, options=options, class_id=class_id)
        return _read_results(self._policy.BatchNextAction(request, timeout=self._timeout).results)

    def step_batch(self, course: str, turns: Iterable[Turn]) -> list[Decision | TutelageError]:
        """Do `step` for up to 256 turns, each with its own learner, event and options.

        Returns:
            For each turn in order, a decision, or the error that stopped it from being recorded.
        """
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
