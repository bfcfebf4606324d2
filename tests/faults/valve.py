"""Relays on loopback. One holds a worker in the middle of a refit, however fast the machine."""

import socket
import socketserver
import threading
from contextlib import suppress
from select import select

_HELD_AFTER = 20_000  # bytes: more than a release and a list of learners, and less than a log


class Endpoint(socketserver.ThreadingTCPServer):
    """One address, as of a managed Redis. Each new connection goes to `port` as it is then."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.address, self.port = f"127.0.0.1:{self.server_address[1]}", port
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            replied = 0
            while True:
                source = select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                replied += len(data) * (source is far)
                self._before_passing(near, replied)
                (near if source is far else far).sendall(data)

    def _before_passing(self, connection, replied):
        pass


class Valve(Endpoint):
    """While it is shut, each connection to `port` gets only the start of its replies."""

    def __init__(self, port):
        self._opened, self.held = threading.Event(), []
        self.open()
        super().__init__(port)

    def shut(self):
        self.held = []
        self._opened.clear()

    def open(self):
        self._opened.set()

    def server_close(self):
        self.open()
        super().server_close()

    def _before_passing(self, connection, replied):
        if replied > _HELD_AFTER and not self._opened.is_set():
            self.held.append(connection)
            self._opened.wait()
