"""Starting refits, which fit a live course's model to its log, and following them."""

import time
from collections.abc import Callable, Iterator

from tutelage.client.connection import Connection, make_id
from tutelage.core.errors import DeadlineExceeded
from tutelage.core.releases import (
    Refit,
)
from tutelage.rpc.messages.mirror import from_message
from tutelage.v1 import learner_state_pb2 as pb

_POLL_SECONDS = 0.2


class RefitCalls(Connection):
    def start_refit(
        self,
        course: str,
        *,
        model: str = "",
        seed: int = 0,
        request_id: str | None = None,
        automatic: bool = False,
    ) -> Refit:
        """Queue a refit and return it at once. `wait_for_refit` waits for its result.

        Args:
            model: The model to fit. By default, the course's `refit.model` or its kind's default.
            seed: The random seed of the fit.
            request_id: Pass your own to make repeats of this call harmless.
            automatic: No person asked for it, so it must not override a rollback.

        Raises:
            InvalidArgument: The course's kind has no such model.
            FailedPrecondition: The server has no broker to queue refits on.
        """
        request = pb.StartRefitRequest(
            course_id=course,
            model=model,
            seed=seed,
            request_id=request_id or make_id(),
            automatic=automatic,
        )
        return from_message(self._state.StartRefit(request, timeout=self._timeout).refit, Refit)

    def get_refit(self, course: str, refit: str) -> Refit:
        """Return a refit's state and progress, and its outcome once it has ended.

        Raises:
            NotFound: There is no such refit.
        """
        request = pb.GetRefitRequest(course_id=course, refit_id=refit)
        return from_message(self._state.GetRefit(request, timeout=self._timeout).refit, Refit)

    def list_refits(self, course: str) -> Iterator[Refit]:
        """Yield a course's refits, newest first."""
        for page in self._pages(self._state.ListRefits, pb.ListRefitsRequest(course_id=course)):
            yield from (from_message(refit, Refit) for refit in page.refits)

    def wait_for_refit(
        self,
        course: str,
        refit: str,
        *,
        timeout: float = 3600.0,
        on_progress: Callable[[Refit], object] | None = None,
    ) -> Refit:
        """Poll a refit until it has succeeded or failed, and return it.

        Args:
            timeout: The most seconds to wait.
            on_progress: Called with the refit after each poll that finds it unfinished.

        Raises:
            DeadlineExceeded: It has not ended in time. The refit itself carries on.
        """
        deadline = time.monotonic() + timeout
        while not (status := self.get_refit(course, refit)).state.final:
            if on_progress:
                on_progress(status)
            if time.monotonic() >= deadline:
                hint = "" if status.attempts else "; is a worker running?"
                raise DeadlineExceeded(
                    f"the refit {refit} is still {status.state} after {timeout:g} s{hint}"
                )
            time.sleep(_POLL_SECONDS)
        return status
