"""Real servers for tests, on private loopback ports. Each ends only the process it started."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import redis

TUTELAGE = [sys.executable, "-m", "tutelage"]
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")

_given_ports = set()


def clean_environment(**extra):
    """The environment without the developer's own Tutelage settings."""
    return {k: v for k, v in os.environ.items() if not k.startswith("TUTELAGE_")} | extra


def free_port():
    """A port below those that the system hands out, so it stays free while its server restarts."""
    while True:
        port = 10_000 + secrets.randbelow(16_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port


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
        assert self.alive, self.log.read_text()
        return self.ready()

    @property
    def alive(self):
        return self.process.poll() is None

    def send(self, number):
        self.process.send_signal(number)

    def kill(self):
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class RedisServer(Process):
    def __init__(self, binary, directory, *settings, password=None, config=None):
        self.port, self.password, self.directory = free_port(), password, directory
        self.url = f"redis://127.0.0.1:{self.port}/0"
        directory.mkdir(exist_ok=True, parents=True)
        if password:
            settings += ("--requirepass", password)
        place = ["--bind", "127.0.0.1", "--port", self.port, "--dir", directory, "--save", ""]
        program = [binary, config] if config else [binary, "--appendonly", "yes"]
        super().__init__([*program, *place, *settings], directory / "redis.log")

    @property
    def servers(self):
        """So that one server can stand wherever a group of them can."""
        return [self]

    def ready(self):
        return "Ready to accept connections" in self.log.read_text()

    def connect(self):
        return redis.Redis("127.0.0.1", self.port, password=self.password, socket_timeout=60)

    def call(self, *command):
        with self.connect() as connection:
            return connection.execute_command(*command)

    def info(self, section):
        return self.call("INFO", section)

    def is_master(self):
        return self.info("replication")["role"] == "master"

    def rewrite_files(self):
        """Replace the append-only files by ones that hold only what is there now."""
        old = list(self.directory.rglob("*.aof.*.*"))
        self.call("CONFIG SET", "rdbcompression", "no")  # or a search could miss what is there
        wait_until(self._begin_rewrite)
        wait_until(lambda: not any(path.exists() for path in old))
        wait_until(self.is_idle)

    def _begin_rewrite(self):
        with suppress(redis.ResponseError):  # an erasure has begun one
            return self.is_idle() and self.call("BGREWRITEAOF")

    def is_idle(self):
        found = self.info("persistence")
        busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        return not any(found[field] for field in busy)

    def holds(self, word):
        """Whether any of its files has the word. It is taken to, while they are being replaced."""
        try:
            files = [path for path in self.directory.rglob("*") if path.is_file()]
            return any(word.encode() in path.read_bytes() for path in files)
        except FileNotFoundError:
            return True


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
