"""Applies a run's patch to the operator's work tree, or to a new branch."""

import asyncio

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from squad_core.model.errors import SquadError
from squad_tui.dialogs.choices import Choice, Choices
from squad_tui.dialogs.fields import Field, Line
from squad_tui.dialogs.frame import Dialog
from squad_tui.dialogs.parts import Section
from squad_tui.figures import counted
from squad_tui.link import AWAITED, EngineLink
from squad_tui.safe import safe

_FILES_SHOWN = 500
_MARKS = {"added": ("+ ", "$success"), "changed": ("~ ", "$warning"), "removed": ("- ", "$error")}


class Apply(Dialog[bool]):
    """Applies a run's patch. Dismisses with whether the patch was applied, and says what it did."""

    AUTO_FOCUS = "Choices"
    DEFAULT_CSS = "Apply #foot Field { margin-bottom: 1; }"

    def __init__(self, link: EngineLink, run_id: str) -> None:
        super().__init__("Apply the changes", run_id)
        self._link, self._run_id = link, run_id
        self._where, self._files = Static(), Static("Reading…")
        self._section = Section("Files", self._files)
        self._branch = Line("branch", "A new branch's name", text=f"squad/{run_id}")
        self._listed = self._applying = False

    def compose_body(self) -> ComposeResult:
        yield self._where
        yield self._section

    def compose_foot(self) -> ComposeResult:
        yield Field("Branch", self._branch)
        choices = [
            Choice("tree", "To the work tree", "change your files; a conflict changes nothing", "warning"),
            Choice("branch", "To a new branch", "one commit; your files stay as they are", "success"),
        ]
        yield Choices(choices, {"tab": "branch name", "esc": "close"})

    def on_mount(self) -> None:
        self.run_worker(self._list_files(), group=AWAITED)

    async def _list_files(self) -> None:
        try:
            project, changes = await asyncio.to_thread(self._link.squad.project_changes, self._run_id)
        except SquadError as error:
            self._files.update("None")
            self.complain(f"✖ {error}")
            return
        lines = [safe(*_MARKS[kind]) + safe(path, one_line=True) for path, kind in changes[:_FILES_SHOWN]]
        if len(changes) > _FILES_SHOWN:
            lines.append(safe(f"and {len(changes) - _FILES_SHOWN:,} more", "$text-muted"))
        self._where.update(safe("Project  ", "$text-muted") + safe(project, one_line=True))
        self._section.border_title = counted(len(changes), "file")
        self._files.update(Content("\n").join(lines))
        self._listed = True

    def on_input_submitted(self) -> None:
        self.focus_next()

    def on_choices_confirmed(self, event: Choices.Confirmed) -> None:
        branch = self._branch.value.strip() if event.key == "branch" else ""
        if event.key == "branch" and not branch:
            self.complain("✖ Name the branch first.")
            self._branch.focus()
        elif self._listed and not self._applying:
            self._applying = True
            self.run_worker(self._apply(branch), group=AWAITED)

    async def _apply(self, branch: str) -> None:
        try:
            paths = await asyncio.to_thread(self._link.squad.apply, self._run_id, branch)
        except SquadError as error:
            self._applying = False
            self.complain(f"✖ {error}")
            return
        self.tell(
            f"Changed {counted(len(paths), 'file')} {f'on {branch}' if branch else 'in the work tree'}."
        )
        self.leave(True)

    def action_back(self) -> None:
        if not self._applying:
            self.leave(False)
