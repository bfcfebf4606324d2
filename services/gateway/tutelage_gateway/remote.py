"""The gateway as a role of its own: every RPC but policy's is passed on to learner-state."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from tutelage.rpc.calls import Call, Servicer
from tutelage.rpc.transports import Transport
from tutelage_gateway.descriptors import services

_LONGEST_WAIT = 120.0


def servicers(learner_state: Transport, policy: Servicer) -> list[Servicer]:
    others = (service for service in services() if service.full_name != policy.service.full_name)
    return [policy, *(RemoteServicer(service, learner_state) for service in others)]


class RemoteServicer:
    """Calls with the caller's own key, so that the gateway holds no secret."""

    def __init__(self, service: ServiceDescriptor, transport: Transport) -> None:
        self.service = service
        for rpc in service.methods:
            setattr(self, rpc.name, _forwarding(rpc, transport))

    def healthy(self) -> bool:
        """Like the policy service, it stays ready while another is down, to say which one is."""
        return True


def _forwarding(rpc: MethodDescriptor, transport: Transport) -> Callable[[Any, Call], Any]:
    # The transport would gather a `unary_stream` whole, and a download can be long.
    shape = "stream_unary" if rpc.client_streaming else "unary_unary"
    method = transport.bind(
        "stream_stream" if rpc.server_streaming else shape,
        f"/{rpc.containing_service.full_name}/{rpc.name}",
        request_serializer=GetMessageClass(rpc.input_type).SerializeToString,
        response_deserializer=GetMessageClass(rpc.output_type).FromString,
    )

    def for_one(request: Any, call: Call) -> Any:
        timeout = _LONGEST_WAIT if call.timeout is None else call.timeout
        return method(request, timeout, call.metadata)

    def for_many(request: Any, call: Call) -> Iterator[Any]:
        """The requests are read first, since gRPC would hide an error that came from one."""
        requests = list(request) if rpc.client_streaming else [request]
        yield from method(iter(requests), call.timeout, call.metadata)

    return for_many if rpc.server_streaming else for_one
