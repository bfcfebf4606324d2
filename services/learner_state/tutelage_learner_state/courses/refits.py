"""Refit jobs: their records in the store, and their messages to the broker."""

from datetime import UTC, datetime

from celery import Celery
from kombu.exceptions import OperationalError
from msgspec.structs import replace

from tutelage.core.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from tutelage.core.releases import Refit, RefitState, RefitUpdate
from tutelage.core.wording import quote
from tutelage.registry import check_model_name
from tutelage.rpc.broker import REFIT_TASK
from tutelage_learner_state.courses.catalogue import Catalogue, new_id
from tutelage_learner_state.store.base import RecordStore, Scope
from tutelage_learner_state.store.records import Bucket

_BROKER_TIMEOUT = 2.0


class Refits:
    """Queues refits and keeps their status. With no `celery` app, none can be started."""

    def __init__(self, store: RecordStore, catalogue: Catalogue, celery: Celery | None) -> None:
        self._refits = Bucket(store, "refits", Refit)
        self._catalogue = catalogue
        self._celery = celery

    def start(self, scope: Scope, model: str, seed: int, request_id: str, automatic: bool) -> Refit:
        """Queue a refit, or return the one that this request id already started."""
        live = self._catalogue.engine(scope)
        model = model or live.course.refit.model or live.kind.chooser or live.bundle.model.name
        check_model_name(live.course.kind, model)
        now = datetime.now(UTC)
        refit_id = new_id(scope, request_id)
        self._broker()
        if not (automatic or self._refits.get(scope, refit_id)):  # a retry ends no later hold
            self._catalogue.pointers.end_hold(scope)
        self._refits.add(
            scope,
            refit_id,
            Refit(id=refit_id, model=model, seed=seed, create_time=now, update_time=now),
        )
        return self._send_if_queued(scope, self.get(scope, refit_id))

    def get(self, scope: Scope, refit_id: str) -> Refit:
        if refit := self._refits.get(scope, refit_id):
            return refit
        course = self._catalogue.course(scope).id
        raise NotFound(f"the course {quote(course)} has no refit {quote(refit_id)}", "refit_id")

    def get_all(self, scope: Scope) -> list[Refit]:
        """A course's refits, newest first."""
        self._catalogue.course(scope)
        return sorted(
            self._refits.get_all(scope), key=lambda r: (r.create_time, r.id), reverse=True
        )

    def update(self, scope: Scope, refit_id: str, update: RefitUpdate) -> Refit:
        """Move a refit along. One that has finished stays as it is."""
        if update.state is RefitState.UNSPECIFIED:
            raise InvalidArgument("state is required", "state")
        if update.state.final != (update.outcome is not None):
            raise InvalidArgument(
                "an outcome goes with a final state, and only with one", "outcome"
            )
        if not 0 <= update.progress <= 1:
            raise InvalidArgument("progress must be from 0 to 1", "progress")
        while not (refit := self.get(scope, refit_id)).state.final:
            updated = replace(
                refit,
                update_time=datetime.now(UTC),
                state=update.state,
                attempts=refit.attempts + update.new_attempt,
                stage=update.stage,
                progress=update.progress,
                outcome=update.outcome,
            )
            if self._refits.swap(scope, refit_id, refit, updated):
                return self._send_if_queued(scope, updated)
        self._refits.confirm(scope)
        return refit

    def _broker(self) -> Celery:
        if self._celery is None:
            raise FailedPrecondition("this server has no broker; start it with --broker-url")
        return self._celery

    def _send_if_queued(self, scope: Scope, refit: Refit) -> Refit:
        """A refit that cannot be sent stays queued, for a retry or the scheduler to send."""
        if refit.state is RefitState.QUEUED:
            celery = self._broker()
            options = {"socket_timeout": _BROKER_TIMEOUT, "max_retries": 0}
            try:
                with celery.connection_for_write(transport_options=options) as connection:
                    arguments = (scope.course, refit.id, scope.tenant)
                    celery.send_task(REFIT_TASK, arguments, connection=connection, retry=False)
            except OperationalError as error:
                raise Unavailable(f"the broker is unavailable: {error}") from None
        return refit
