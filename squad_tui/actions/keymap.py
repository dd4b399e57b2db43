"""The keys in force: each action's own, with those of `[keys]` in config.toml laid over them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations

from textual.binding import Binding
from textual.keys import Keys, _character_to_key, format_key

from squad_core.model.errors import suggest
from squad_tui.actions.keys import ACTIONS, TOGGLES
from squad_tui.widgets.deck import PaneTabs
from squad_tui.widgets.lines import Lines

MOVES = {
    each.id: each for each in (*Lines.BINDINGS, *PaneTabs.BINDINGS) if isinstance(each, Binding) and each.id
}
"""What the focused box does by itself."""
_FIXED = {"ctrl+q": "quitting from anywhere", "tab": "the next box", "shift+tab": "the box before"}
_NAMED = {key.value for key in Keys if key.value[0].isalpha()}
_CHORD = re.compile(r"(alt\+)?(ctrl\+)?(shift\+)?(\w+)")


def _key(written: str) -> str:
    return _character_to_key(written) if len(written) == 1 else written.lower()


_DEFAULTS = {id: tuple(map(_key, action.keys.split())) for id, action in ACTIONS.items()}
_DEFAULTS |= {id: tuple(map(_key, binding.key.split(","))) for id, binding in MOVES.items()}


class Keymap:
    """The keys of each action.

    A line that cannot be used is named in `problems`, and its action keeps its own keys.
    """

    def __init__(self, table: Mapping[str, str] | None = None) -> None:
        self.problems: list[str] = []
        self.changed: dict[str, tuple[str, ...]] = {}
        for id, written in (table or {}).items():
            if problem := _fault(id, written):
                self.problems.append(f"config.toml, [keys]: {problem}")
            else:
                self.changed[id] = tuple(dict.fromkeys(map(_key, written.split())))
        # Dropping one line brings back keys that may clash with another.
        while clash := self._clash():
            id, key, other = clash
            self.problems.append(
                f"config.toml, [keys]: {id} cannot have {format_key(key)}, which is for {other}."
            )
            del self.changed[id]

    def keys(self, id: str) -> tuple[str, ...]:
        return self.changed.get(id, _DEFAULTS[id])

    def users(self, key: str) -> list[str]:
        """The ids of the actions that are bound to this key."""
        return [id for id in _DEFAULTS if key in self.keys(id)]

    def shown(self, id: str) -> str:
        """The action's first key, as people write it."""
        return next(map(format_key, self.keys(id)), "").replace("⏎", "enter")

    def _clash(self) -> tuple[str, str, str] | None:
        users = defaultdict(list, {key: [use] for key, use in _FIXED.items()})
        for id in _DEFAULTS:
            for key in self.keys(id):
                users[key].append(id)
        for key, ids in users.items():
            for pair in combinations(ids, 2):
                shared_by_design = set(pair) in TOGGLES or all(key in _DEFAULTS.get(id, ()) for id in pair)
                if not shared_by_design:
                    other, id = sorted(pair, key=lambda id: key not in _DEFAULTS.get(id, (key,)))
                    return id, key, other
        return None


def _fault(id: str, written: str) -> str:
    if id not in _DEFAULTS:
        return f"there is no action {id!r}. {suggest(id, _DEFAULTS)}"
    if id in MOVES and not written.split():
        return f"{id} needs a key."
    for key in written.split():
        chord = _CHORD.fullmatch(key.lower())
        if not (len(key) == 1 or (chord and (len(chord[4]) == 1 or chord[4] in _NAMED))):
            return f'{key!r}, given for {id}, is not a key. Write keys such as "x", "ctrl+x" or "f2 space".'
    return ""
