"""The message catalogue. English is the source text; each other language has a gettext file here."""

import gettext
from functools import cache


@cache
def catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation("squad", __path__[0], [language], fallback=True)
