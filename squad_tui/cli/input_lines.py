"""Reads the operator's input a line at a time, without ever holding up the run."""

import asyncio
import os
import select
import sys
import termios
from collections.abc import Callable
from contextlib import suppress

from squad_core.model import limits


class InputLines:
    """Reads standard input a line at a time, without blocking."""

    def __init__(self, descriptor: int, encoding: str) -> None:
        self._descriptor = descriptor
        self._encoding = encoding
        self._read = b""
        self._at_end = False
        self.terminal = os.isatty(descriptor)

    @classmethod
    def of_input(cls) -> "InputLines | None":
        """None if the input is closed, or if using it would stop this job in the background."""
        if sys.stdin is None:
            return None
        lines = cls(sys.stdin.fileno(), sys.stdin.encoding)
        with suppress(OSError):
            if lines.terminal and os.tcgetpgrp(lines._descriptor) != os.getpgrp():
                return None
        return lines

    def forget_typing(self) -> None:
        """What a person has typed so far was not about what is now on screen. A script's lines are."""
        if self.terminal:
            self._read = b""
            with suppress(termios.error):
                termios.tcflush(self._descriptor, termios.TCIFLUSH)

    def take(self) -> str | None:
        """The next line, if it is there yet. Raises EOFError when none will come."""
        while b"\n" not in self._read and not self._at_end:
            if not select.select([self._descriptor], [], [], 0)[0]:
                return None
            try:
                more = os.read(self._descriptor, 65536)
            except OSError:
                more = b""
            self._read += more
            self._at_end = not more
            if len(self._read) > 2 * limits.GOAL_BYTES:
                raise EOFError
        line, entered, self._read = self._read.partition(b"\n")
        # On a terminal only Enter decides: Ctrl+D after a word is a way out.
        if not entered and (self.terminal or not line):
            raise EOFError
        return line.decode(self._encoding, "surrogateescape").removeprefix("\ufeff")

    def listen(self, ready: Callable[[], None]) -> None:
        """Only after `take` found nothing, since a plain file cannot be listened to."""
        asyncio.get_running_loop().add_reader(self._descriptor, ready)

    def stop_listening(self) -> None:
        asyncio.get_running_loop().remove_reader(self._descriptor)
