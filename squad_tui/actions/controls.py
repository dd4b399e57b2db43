"""Which actions apply now, and the one way by which a key, a click or the palette takes them."""

from collections.abc import Callable, Iterable
from inspect import isawaitable

from textual.binding import Binding

from squad_tui.actions.keymap import Keymap
from squad_tui.actions.keys import ACTIONS, ActionHandler, Effect
from squad_tui.widgets.bar import BarPart, key_hint


class Controls:
    """The actions that apply now. A key, a click and the palette all take them through here."""

    def __init__(self, read_only: bool, tell: Callable[[str], None]) -> None:
        self.keymap = Keymap()
        self.handlers: dict[str, ActionHandler] = {}
        self.in_past = False
        self._read_only, self._tell = read_only, tell

    def offered(self, id: str) -> bool:
        return not self._read_only or ACTIONS[id].effect is Effect.LOOKS

    def applies(self, id: str) -> bool:
        handler = self.handlers.get(id)
        return bool(handler and self.offered(id) and not self._held_back(id) and handler.applies())

    async def take(self, *ids: str) -> None:
        """Does the first of these actions that applies, or says why none does."""
        if id := next(filter(self.applies, ids), ""):
            if isawaitable(result := self.handlers[id].do()):
                await result
        elif not self.offered(ids[0]):
            self._tell("This console only watches. Start it without --read-only to act.")
        elif self._held_back(ids[0]):
            self._tell(
                f"This is the past, which cannot be changed. {self.keymap.shown('pane.back')} returns to now."
            )

    def bindings(self) -> list[Binding]:
        users: dict[str, list[str]] = {}
        for id in ACTIONS:
            for key in self.keymap.keys(id):
                users.setdefault(key, []).append(id)
        return [Binding(key, f"take({' '.join(ids)!r})") for key, ids in users.items()]

    def hints(self, ids: Iterable[str]) -> list[BarPart]:
        return [self.hint(id) for id in ids if ACTIONS[id].hint and self.hinted(id)]

    def hinted(self, id: str) -> bool:
        return bool(self.keymap.keys(id)) and self.applies(id)

    def hint(self, id: str, does: str = "") -> BarPart:
        return key_hint(self.keymap.shown(id), does or ACTIONS[id].hint, f"take({id!r})")

    def _held_back(self, id: str) -> bool:
        return self.in_past and ACTIONS[id].effect is Effect.CHANGES
