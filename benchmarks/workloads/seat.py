"""A program on a real pseudo-terminal: types to it, reads what it paints, and weighs it.

Peers import this in their own environments, so it uses the standard library alone.
"""

import os
import re
import select
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

_STYLE = re.compile(rb"\x1b\[[0-9;]*m")
_LEFT_OUT = ("LINES", "COLUMNS", "NO_COLOR")
_PATIENCE_S, _IDLE_S = 30, 5


class Seat:
    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> None:
        self._terminal, other = os.openpty()
        self._open = True
        self.resize(120, 36)
        self.painted = b""
        """All that it has written since the last keys."""
        inherited = {k: v for k, v in os.environ.items() if k not in _LEFT_OUT}
        self.since = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            env={**inherited, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(environment or {})},
            preexec_fn=lambda: os.login_tty(other),
        )
        os.close(other)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.hang_up()
        self.process.wait()

    def resize(self, columns: int, rows: int) -> None:
        termios.tcsetwinsize(self._terminal, (rows, columns))

    def hang_up(self) -> None:
        if self._open:
            self._open = False
            os.close(self._terminal)

    def type(self, keys: str | bytes) -> None:
        self.painted, self.since = b"", time.perf_counter()
        os.write(self._terminal, keys.encode() if isinstance(keys, str) else keys)

    def sees(self, pattern: str, styled: bool = False) -> float:
        """Waits for a pattern, and returns the milliseconds since the last keys or the start."""
        wanted, deadline = re.compile(pattern.encode()), time.monotonic() + _PATIENCE_S
        while not wanted.search(self.painted if styled else _STYLE.sub(b"", self.painted)):
            if not self._read(deadline):
                last = _STYLE.sub(b"", self.painted)[-6000:].decode(errors="replace")
                raise TimeoutError(f"{pattern!r} was never painted. The last of it: {last!r}")
        return 1000 * (time.perf_counter() - self.since)

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass

    def idle_figures(self) -> dict[str, float]:
        """Of the process and its children, on Linux. Pages that they share count once."""
        self.watch(3)
        pid = self.process.pid
        family = [str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

        def busy_ns() -> int:
            threads = (each for member in family for each in Path("/proc", member).glob("task/*/schedstat"))
            return sum(int(each.read_text().split()[0]) for each in threads)

        before = busy_ns()
        self.watch(_IDLE_S)
        cpu = (busy_ns() - before) / (_IDLE_S * 1e7)
        maps = "".join(Path("/proc", member, "smaps_rollup").read_text() for member in family)
        return {"cpu": cpu, "mb": sum(map(int, re.findall(r"^Pss: +(\d+)", maps, re.MULTILINE))) / 1024}

    def _read(self, deadline: float) -> bool:
        left = deadline - time.monotonic()
        if left > 0 and select.select([self._terminal], [], [], left)[0]:
            with suppress(OSError):
                self.painted += (read := os.read(self._terminal, 1 << 16))
                return bool(read)
        return False
