"""Lets a process give the shell its prompt back and live on.

A shell waits for the process that it started. So that one only holds the terminal, and a child does the work.
"""

import os
import select
import signal
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import NoReturn

_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class ShellPipe:
    """The working process's tie to the one that the shell waits for."""

    def __init__(self, pipe: int) -> None:
        self._pipe: int | None = pipe

    def release(self, code: int = 0) -> None:
        """The shell gets this exit code now. This process goes on, with no terminal and no streams."""
        pipe, self._pipe = self._pipe, None
        if pipe is None:
            return
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        with suppress(BrokenPipeError):
            os.write(pipe, bytes([code]))
        os.close(pipe)


@cache
def split() -> ShellPipe:
    """Returns in the child alone. Call it before any thread starts, since a fork keeps none of them."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    heard, told = os.pipe()
    lifeline, held = os.pipe()
    # Held back until the parent has its handlers, so that it misses none.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
    if child := os.fork():
        os.close(told)
        _hold(child, heard, held)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.close(heard)
    os.close(held)
    threading.Thread(target=_follow, args=[lifeline], name="shell", daemon=True).start()
    return ShellPipe(told)


def _follow(lifeline: int) -> None:
    """Killing the process that the shell shows kills this one too, unless that one has let it go.

    It must say so itself: its death can also hang up the terminal, and so cut the shell.
    """
    if not os.read(lifeline, 1):
        os.kill(os.getpid(), signal.SIGKILL)


def _hold(child: int, pipe: int, lifeline: int) -> NoReturn:
    """The child stays in this process group, so keys, resizes and `fg` reach it as they would this one."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (*_PASSED_ON, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    for number in (signal.SIGTSTP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    poll.register(signals, select.POLLIN)
    if os.isatty(0):
        # A terminal can go without a SIGHUP, as for a job that was disowned.
        poll.register(0, 0)
    while True:
        for source, happened in poll.poll():
            if source == signals:
                _pass_on(os.read(signals, 1)[0], child)
                continue
            poll.unregister(source)
            if source == pipe and (code := os.read(pipe, 1)):
                os.write(lifeline, code)
                os._exit(code[0])
            if source == 0 and happened & select.POLLHUP:
                os.kill(child, signal.SIGHUP)


def _pass_on(number: int, child: int) -> None:
    if number != signal.SIGCHLD:
        os.kill(child, number)
        return
    changed, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
    if changed and os.WIFSTOPPED(status):
        # Only now, when the child has put the terminal back as it was.
        os.kill(os.getpid(), signal.SIGSTOP)
    elif changed:
        code = os.waitstatus_to_exitcode(status)
        os._exit(code if code >= 0 else 128 - code)
