"""Running every role in one process, where the services call each other without gRPC."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from tutelage.rpc.broker import IN_PROCESS, celery_app
from tutelage.rpc.serving.server import DEFAULT_THREADS, OPEN, HttpListener, Safeguards, serving
from tutelage.rpc.transports import DirectTransport
from tutelage.telemetry.process import Settings
from tutelage_fitter.child import RefitProcess
from tutelage_fitter.roles import scheduler_thread, worker_thread
from tutelage_fitter.schedule import for_each_tenant, resume_unfinished
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.api.role import servicers
from tutelage_learner_state.store.base import Store
from tutelage_policy.servicer import PolicyServicer


@contextmanager
def serve_all(
    store: Store,
    host: str = "127.0.0.1",
    port: int = 0,
    threads: int = DEFAULT_THREADS,
    refit_interval: float = 0.0,
    resume_refits: bool = True,
    safeguards: Safeguards = OPEN,
    http: HttpListener | None = None,
    refit_process: Settings | None = None,
) -> Iterator[str]:
    """Serve until the block ends, and yield the gRPC address.

    Args:
        refit_interval: Seconds between sweeps for due refits, or 0 for none.
        resume_refits: Queue unfinished refits again, since the in-process queue is lost at exit.
        refit_process: Run refits in a child process that logs with these settings. Without it they
            run in a thread, which slows teaching meanwhile.
    """
    celery = celery_app(IN_PROCESS)
    learner_state = servicers(store, celery)
    connect = partial(DirectTransport, *learner_state)
    keyring = StoredKeyring(store, safeguards.service_key)
    with ExitStack() as running:
        every = (*learner_state, PolicyServicer(connect()))
        listening = serving(every, keyring, host, port, threads, safeguards, http)
        address = running.enter_context(listening)
        child = None
        if refit_process is not None:
            child = running.enter_context(closing(RefitProcess(refit_process)))
        running.enter_context(worker_thread(celery, connect, child))
        if resume_refits:
            for_each_tenant(connect, resume_unfinished)
        if refit_interval:
            running.enter_context(scheduler_thread(celery, refit_interval))
        yield address
