"""The typed Python client."""

from tutelage.client.data import DataCalls
from tutelage.client.experiments import ExperimentCalls
from tutelage.client.insights import InsightCalls
from tutelage.client.learners import EventRow
from tutelage.client.refits import RefitCalls
from tutelage.client.teaching import TeachingCalls

__all__ = ["Client", "EventRow"]


class Client(TeachingCalls, InsightCalls, DataCalls, ExperimentCalls, RefitCalls):
    """A connection to Tutelage that threads can share.

    Every call has a deadline, and is retried within it while a service is unavailable. Writes
    carry an id, so a retry never records anything twice. Failures raise a `TutelageError`.

    Args:
        address: The learner-state service, or a server that runs every role.
        policy_address: The policy service, if it runs apart.
        timeout: Seconds allowed for each call, retries included.
        retries: How many more times to try a call after UNAVAILABLE.
    """
