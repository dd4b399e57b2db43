"""The message catalogue. English is the source text; each other language has a gettext file here."""

import gettext
from functools import cache


@cache
def catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation("squad", __path__[0], [language], fallback=True)


def gate_label(kind: str) -> str:
    """What people call a kind of gate. It is here because the console's first paint loads no model."""
    return "plan review" if kind == "spec_review" else kind.replace("_", " ")
