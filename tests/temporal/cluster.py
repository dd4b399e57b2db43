"""A real Temporal server and real worker processes, all on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress

COMMAND = [sys.executable, "-m", "squad_tui"]


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        return listener.getsockname()[1]


def wait_for(condition, process):
    deadline = time.monotonic() + 60
    while not condition():
        assert process.poll() is None, f"{process.args} ended with {process.returncode}"
        assert time.monotonic() < deadline, f"{process.args} did not get ready"
        time.sleep(0.02)


class Server:
    def __init__(self, port=0):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        flags = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port), "--log-level", "never"]
        self.process = subprocess.Popen(
            ["temporal", "server", "start-dev", *flags],
            env=os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )

    def __enter__(self):
        wait_for(self._listens, self.process)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


def configure(data, address, more="", **settings):
    data.mkdir(exist_ok=True)
    lines = [f"{name} = {value!r}" for name, value in {"address": address, **settings}.items()]
    (data / "config.toml").write_text("\n".join(["[temporal]", *lines, more]))


class Worker:
    def __init__(self, data, *flags, under=()):
        self.data = data
        with (data / "printed").open("w") as printed:
            self.process = subprocess.Popen(
                [*under, *COMMAND, "worker", "--data", str(data), *flags],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=subprocess.STDOUT,
            )

    @property
    def printed(self):
        return (self.data / "printed").read_text()

    @property
    def started(self):
        return self.printed.count(" Started ")

    def ready(self):
        wait_for(lambda: "Taking steps" in self.printed, self.process)

    def kill(self):
        self.process.kill()
        self.process.wait()
