"""The message catalogue. English is the source text; each other language has a gettext file here."""

from collections.abc import Callable
from functools import cache


@cache
def catalogue(language: str) -> Callable[[str], str]:
    import gettext

    return gettext.translation("squad", __path__[0], [language], fallback=True).gettext


def gate_label(kind: str) -> str:
    """What people call a kind of gate. It is here because the console's first paint loads no model."""
    return "plan review" if kind == "spec_review" else kind.replace("_", " ")
