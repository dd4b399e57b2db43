"""The texts of dialogs that were closed without sending, which come back when they next open."""

from weakref import WeakKeyDictionary

from squad_tui.link import Link

_drafts: WeakKeyDictionary[Link, dict[tuple[str, ...], dict[str, str]]] = WeakKeyDictionary()


def draft_of(link: Link, *dialog: str) -> dict[str, str]:
    """By the name of each box. The dialog fills it on closing, and clears it once the text is sent."""
    return _drafts.setdefault(link, {}).setdefault(dialog, {})
