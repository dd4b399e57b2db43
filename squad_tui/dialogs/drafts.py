"""The texts of dialogs that were closed without sending, which come back when they next open."""

from weakref import WeakKeyDictionary

from squad_tui.link import EngineLink

_drafts: WeakKeyDictionary[EngineLink, dict[tuple[str, ...], dict[str, str]]] = WeakKeyDictionary()


def draft_of(link: EngineLink, *dialog: str) -> dict[str, str]:
    """By the name of each box. The dialog fills it on closing, and clears it once the text is sent."""
    return _drafts.setdefault(link, {}).setdefault(dialog, {})
