"""Bare threaded gRPC servers, which serving speeds are compared with.

With no argument it echoes. Given a Redis URL it first stores the request there, and given another
server's address it passes the request on: the least that learner-state and policy could do.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc
import redis

METHOD = "/Bench/Echo"

Answer = Callable[[bytes, grpc.ServicerContext], bytes]


def start(threads: int, answer: Answer = lambda request, _: request) -> tuple[grpc.Server, str]:
    handlers = {"Echo": grpc.unary_unary_rpc_method_handler(answer)}
    server = grpc.server(
        ThreadPoolExecutor(threads), [grpc.method_handlers_generic_handler("Bench", handlers)]
    )
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    return server, address


def _through(target: str) -> Answer:
    if target.startswith("redis://"):
        store = redis.Redis.from_url(target)
        return lambda request, _: store.set("bare", request) and request
    onward = grpc.insecure_channel(target).unary_unary(METHOD)
    return lambda request, _: onward(request)


if __name__ == "__main__":
    running, where = start(32, *map(_through, sys.argv[1:]))
    print(f"echo ready on {where}", flush=True)
    running.wait_for_termination()
