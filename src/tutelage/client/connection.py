"""The base of the client: its channels, deadlines and paging, which every group of calls uses."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

from tutelage.rpc import paging
from tutelage.rpc.tls import File, Tls
from tutelage.rpc.transports import GrpcTransport, Transport
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub
from tutelage.v1.policy_pb2_grpc import PolicyServiceStub

_DOCUMENT_SECONDS = 120.0


class Connection:
    def __init__(
        self,
        address: str | Transport = "127.0.0.1:50051",
        *,
        policy_address: str | None = None,
        timeout: float = 10.0,
        retries: int = 4,
        api_key: str | None = None,
        tenant: str | None = None,
        tls: bool = False,
        tls_ca: File = None,
        tls_cert: File = None,
        tls_key: File = None,
        tls_server_name: str | None = None,
        wait_for_rate: bool = False,
    ) -> None:
        files = Tls(ca=tls_ca, cert=tls_cert, key=tls_key, server_name=tls_server_name)
        remote = partial(
            GrpcTransport,
            retries=retries,
            api_key=api_key,
            tenant=tenant,
            tls=files if tls or files != Tls() else None,
            wait_for_rate=wait_for_rate,
        )
        state = remote(address) if isinstance(address, str) else address
        policy = remote(policy_address) if policy_address else state
        self._state_transport = state
        self._transports = {state, policy}
        self._state = state.stub(LearnerStateServiceStub)
        self._policy = policy.stub(PolicyServiceStub)
        self._timeout = timeout
        self._document_timeout = max(timeout, _DOCUMENT_SECONDS)

    def close(self) -> None:
        """Close the client's channels. A `with` block does this when it ends."""
        for transport in self._transports:
            transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pages(self, method: Callable[..., Any], request: paging.PageRequest) -> Iterator[Any]:
        request.page_size = paging.MAX_EVENTS  # each listing lowers it to its own maximum
        while True:
            page = method(request, timeout=self._timeout)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def make_id(given: str | None = None) -> str:
    """The caller's id if there is one, and otherwise a fresh one."""
    return secrets.token_urlsafe(12) if given is None else given
