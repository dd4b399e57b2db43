"""The field of a run's materials, which says how many of them can be read."""

import asyncio
import threading
from functools import partial
from pathlib import Path

from textual.content import Content
from textual.worker import WorkType

from squad_core.model.errors import SquadError
from squad_tui.dialogs.fields import Field
from squad_tui.dialogs.paths import PathsBox
from squad_tui.figures import counted
from squad_tui.link import EngineLink
from squad_tui.safe import safe

_TYPING_PAUSE_S = 0.25
_PROBLEMS_SHOWN = 3


class MaterialsField(Field):
    """The field for a run's materials, which says how many can be read."""

    def __init__(self, link: EngineLink, text: str) -> None:
        self.box = PathsBox(text, "Files or folders, one a line. Tab completes.", "materials")
        super().__init__("Materials", self.box)
        self._link = link

    def on_mount(self) -> None:
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        # A coroutine that the next key cancels before it starts would warn.
        work: WorkType[None] = partial(self._preview, self.box.paths)
        self.run_worker(work, exclusive=True)

    def complain(self, problem: str) -> None:
        self.workers.cancel_node(self)
        super().complain(problem)

    async def _preview(self, paths: list[Path]) -> None:
        if not paths:
            self.say()
            return
        await asyncio.sleep(_TYPING_PAUSE_S)
        self.say("Reading…")
        # Cancelling the worker does not stop its thread.
        over = threading.Event()
        try:
            materials = await asyncio.to_thread(self._link.squad.preview_materials, paths, over.is_set)
        except SquadError as error:
            # A path that is half typed is not yet a mistake.
            self.say("Tab completes the name." if self.box.suggestion else f"▲ {error}", "$warning")
            return
        finally:
            over.set()
        unread = [each for each in materials if not each.text_path]
        count = f"{len(materials) - len(unread):,} of {counted(len(materials), 'file')} can be read"
        lines = [
            safe(f"▲ {count}", "$warning") if unread or not materials else safe(f"✔ {count}", "$success")
        ]
        lines += [safe(f"  {each.path}: {each.problem}", "$text-muted") for each in unread[:_PROBLEMS_SHOWN]]
        if len(unread) > _PROBLEMS_SHOWN:
            lines.append(safe(f"  and {len(unread) - _PROBLEMS_SHOWN:,} more", "$text-muted"))
        doubts = [each.notice for each in materials if each.text_path and each.notice]
        lines += [safe(f"▲ {each}", "$warning") for each in doubts[:_PROBLEMS_SHOWN]]
        self.say(Content("\n").join(lines))
