"""Processes that are forked to be killed. The parent has no threads, so each is at work a millisecond later."""

import asyncio
import os
import signal
import time
import traceback


def in_child(work):
    if pid := os.fork():
        return pid
    try:
        os._exit(asyncio.run(work()) or 0)
    except BaseException:
        traceback.print_exc()
        os._exit(70)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kills_until_done(work, chance, first_s, more_s):
    """Starts the work again and again, and kills it ever later. Returns how many kills landed on a live process."""
    kills = 0
    while True:
        pid = in_child(work)
        time.sleep(chance.uniform(0, first_s + more_s * kills))
        os.kill(pid, signal.SIGKILL)
        if (code := exit_code(pid)) == 0:
            return kills
        assert code == -signal.SIGKILL, f"the driver exited {code}"
        kills += 1
