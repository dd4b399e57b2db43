"""Boxes of paths, which complete the one being typed."""

import asyncio
import os
from pathlib import Path

from textual import events

from squad_tui.dialogs.fields import TextBox
from squad_tui.link import AWAITED
from squad_tui.visible import visible


class PathsBox(TextBox):
    """A box of paths, one a line, that completes the one being typed."""

    @property
    def paths(self) -> list[Path]:
        return [Path(line.strip()) for line in self.text.split("\n") if line.strip()]

    def on_text_area_selection_changed(self) -> None:
        self.suggestion = ""
        row, column = self.cursor_location
        line = self.document.get_line(row)
        if column == len(line):
            self.run_worker(self._suggest(line), group=AWAITED, exclusive=True)

    async def _suggest(self, line: str) -> None:
        rest = await asyncio.to_thread(completion, line.lstrip())
        if self.has_focus and self.document.get_line(self.cursor_location[0]) == line:
            self.suggestion = rest

    def on_blur(self) -> None:
        self.suggestion = ""

    def on_key(self, event: events.Key) -> None:
        if event.key == "tab" and self.suggestion:
            event.stop()
            event.prevent_default()
            self.insert(self.suggestion)


class PathBox(PathsBox):
    """Holds one path."""

    @property
    def path(self) -> Path | None:
        return Path(os.path.expanduser(self.text.strip())) if self.text.strip() else None

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.stop()
            event.prevent_default()
            self.screen.focus_next()


def completion(typed: str) -> str:
    """The rest of the first name that starts as typed. A path that exists has none, so Tab can move on."""
    folder, start = os.path.split(os.path.expanduser(typed))
    try:
        names = sorted(name for name in os.listdir(folder or ".") if name.startswith(start)) if start else []
    except (OSError, ValueError):
        return ""
    name = next((each for each in names if each == visible(each, one_line=True)), start)
    if name == start:
        return ""
    return name[len(start) :] + ("/" if os.path.isdir(os.path.join(folder, name)) else "")
