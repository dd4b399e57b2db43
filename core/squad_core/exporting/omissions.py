"""What of a report could not go into a file, in sentences for the operator."""

from squad_core.model.text import first_line

_NAMED = 5


class Omissions:
    """Gathers names under the sentence that applies to them, so that a hundred of a kind make one message."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, name: str) -> None:
        self._names.setdefault(sentence, {})[first_line(name)] = None

    def sentences(self) -> list[str]:
        return [
            f"{sentence}: {', '.join(list(names)[:_NAMED])}"
            + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
            for sentence, names in self._names.items()
        ]
