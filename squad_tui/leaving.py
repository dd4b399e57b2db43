"""The ways out of the console."""

from enum import StrEnum


class Leaving(StrEnum):
    """How the console is left, and so what becomes of the runs that it drives."""

    BACKGROUND = "background"
    """The process drives its runs on without a screen."""
    FINISH = "finish"
    """Its runs are paused, and it stays until their steps at work have finished."""
    STOP = "stop"
    """It ends now, and cuts off what still works."""
    DEMO = "demo"
