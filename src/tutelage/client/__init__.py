"""The typed Python client."""

from tutelage.client.data import DataCalls
from tutelage.client.experiments import ExperimentCalls
from tutelage.client.insights import InsightCalls
from tutelage.client.keys import KeyCalls
from tutelage.client.learners import EventRow
from tutelage.client.overrides import OverrideCalls
from tutelage.client.refits import RefitCalls
from tutelage.client.reports import ReportCalls
from tutelage.client.teaching import TeachingCalls

__all__ = ["Client", "EventRow"]


class Client(
    TeachingCalls,
    ReportCalls,
    DataCalls,
    OverrideCalls,
    InsightCalls,
    ExperimentCalls,
    RefitCalls,
    KeyCalls,
):
    """A connection to Tutelage that threads can share.

    Every call has a deadline, and is retried within it while a service is unavailable. Writes
    carry an id, so a retry never records anything twice. Failures raise a `TutelageError`.

    Any call can raise `Unavailable`, `DeadlineExceeded`, `Unauthenticated`, `PermissionDenied` or
    `ResourceExhausted`, and one that names an unknown course raises `NotFound`. The methods list
    only their own errors. Their `course` and `learner` arguments are ids.

    Args:
        address: The learner-state service, or a server that runs every role.
        policy_address: The policy service, if it runs as a separate process.
        timeout: Seconds allowed for each call, retries included.
        retries: How many more times to try a call after UNAVAILABLE.
        api_key: The key, for a server that requires one. It decides the tenant.
        tenant: The tenant to act for, with the service key. With any other it must be the key's.
        tls: Use TLS, trusting the public authorities. Each of the next four implies it.
        tls_ca: A PEM file of the authorities to trust instead.
        tls_cert: A PEM file of this client's certificate, for mutual TLS.
        tls_key: A PEM file of its private key.
        tls_server_name: The name in the server's certificate, if not the host in the address.
        wait_for_rate: Wait out a rate limit within the deadline, rather than fail at once.
    """
