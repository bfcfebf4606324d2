"""A bare threaded gRPC server, which serving speeds are compared with."""

from concurrent.futures import ThreadPoolExecutor

import grpc

METHOD = "/Bench/Echo"


def start(threads: int) -> tuple[grpc.Server, str]:
    handlers = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
    server = grpc.server(
        ThreadPoolExecutor(threads), [grpc.method_handlers_generic_handler("Bench", handlers)]
    )
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    return server, address


if __name__ == "__main__":
    running, where = start(32)
    print(f"echo ready on {where}", flush=True)
    running.wait_for_termination()
