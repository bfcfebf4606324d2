"""A relay on loopback that holds a worker in the middle of a refit, however fast the machine."""

import socket
import socketserver
import threading
from contextlib import suppress
from select import select

_HELD_AFTER = 20_000  # bytes: more than a release and a list of learners, and less than a log


class Valve(socketserver.ThreadingTCPServer):
    """While it is shut, each connection to `port` gets only the start of its replies."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self._port, self._opened, self.held = port, threading.Event(), []
        self.open()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def shut(self):
        self.held = []
        self._opened.clear()

    def open(self):
        self._opened.set()

    def server_close(self):
        self.open()
        self.shutdown()
        super().server_close()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            replied = 0
            while True:
                source = select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                replied += len(data) * (source is far)
                if replied > _HELD_AFTER and not self._opened.is_set():
                    self.held.append(near)
                    self._opened.wait()
                (near if source is far else far).sendall(data)
