"""Real servers for tests, on private loopback ports. Each ends only the process it started."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import redis

TUTELAGE = [sys.executable, "-m", "tutelage"]


def clean_environment(**extra):
    """The environment without the developer's own Tutelage settings."""
    return {k: v for k, v in os.environ.items() if not k.startswith("TUTELAGE_")} | extra


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Process:
    """A process in a group of its own, so that its children end with it."""

    def __init__(self, command, log):
        self.command = [str(part) for part in command]
        self.log = log
        self.start()

    def start(self):
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                self.command,
                stdout=output,
                stderr=output,
                env=clean_environment(),
                start_new_session=True,
            )
        try:
            wait_until(self._started)
        except BaseException:
            self.kill()
            raise

    def _started(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.ready()

    def send(self, number):
        self.process.send_signal(number)

    def kill(self):
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class RedisServer(Process):
    def __init__(self, binary, directory, *settings):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        directory.mkdir(exist_ok=True)
        address = ["--bind", "127.0.0.1", "--port", port]
        super().__init__(
            [binary, *address, "--dir", directory, "--save", "", *settings], directory / "redis.log"
        )

    def ready(self):
        return "Ready to accept connections" in self.log.read_text()

    def call(self, *command):
        with redis.Redis.from_url(self.url) as connection:
            return connection.execute_command(*command)


class Service(Process):
    """`tutelage serve ...`."""

    def __init__(self, log, *arguments, program=TUTELAGE):
        super().__init__([*program, "serve", *arguments], log)

    def ready(self):
        lines = self.log.read_text().splitlines(keepends=True)
        for line in lines:
            if line.startswith("tutelage") and " ready" in line and line.endswith("\n"):
                self.address = line.split()[-1]
                return True
        return False
