"""What of a report could not go into a file, in sentences for the operator."""

from squad_core.locales import join, phrase
from squad_core.model.text import first_line

_NAMED = 5


class Omissions:
    """Gathers names under the sentence that applies to them, so that a hundred of a kind make one message."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, name: str) -> None:
        self._names.setdefault(sentence, {})[first_line(name)] = None

    def sentences(self) -> list[str]:
        return [join(": ", [sentence, _some(list(names))]) for sentence, names in self._names.items()]


def _some(names: list[str]) -> str:
    named = join(", ", names[:_NAMED])
    if len(names) <= _NAMED:
        return named
    return phrase("{names} and {count:,} more", names=named, count=len(names) - _NAMED)
