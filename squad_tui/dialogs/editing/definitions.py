"""The forms of a role and of a blueprint."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from textual import on
from textual.content import Content
from textual.widgets import Select

from squad_core.model.errors import InvalidInput
from squad_core.model.plans import Blueprint
from squad_core.model.roles import ACP, NATIVE, Role
from squad_core.model.steps import Step
from squad_tui.dialogs.editing.editor import Editor, Given, given
from squad_tui.dialogs.editing.options import options_slot
from squad_tui.dialogs.editing.rows import Rows, RowsSlot
from squad_tui.dialogs.editing.servers import ServersSlot
from squad_tui.dialogs.editing.slots import Arguments, Paragraph, Picked, Slot
from squad_tui.dialogs.editing.steps import checks_slot, steps_slot
from squad_tui.dialogs.fields import MODES
from squad_tui.dialogs.form import wrong
from squad_tui.dialogs.rights import rights_of
from squad_tui.safe import safe
from squad_tui.themes import speaker
from squad_tui.widgets.text import columns

if TYPE_CHECKING:
    from squad_core import Squad

_FILES = [("write", "Writes", "reads, writes and edits"), ("read", "Reads", "writes only its own output")]
_SHELL = [
    ("deny", "Never", ""),
    ("ask", "Asks", "a gate for each command"),
    ("allow", "Allowed", "in the sandbox"),
]


class _RoleForm(Editor[Role]):
    def to_blame(self, data: Mapping[str, object]) -> str:
        return "command" if data.get("backend") in ("command", ACP) and not data.get("command") else "url"


def role_form(
    squad: "Squad", title: str, start: Given, keyed: bool, keep: Callable[[Role], Awaitable[object]]
) -> Editor[Role]:
    """`keyed` lets the key be typed."""
    backends = [
        ("", "Automatic", f"the run's, or {NATIVE}"),
        *((each, each, "") for each in squad.backends()),
    ]
    slots = [
        *([Slot("key", "Key", "How steps name it")] if keyed else []),
        Slot("name", "Name"),
        Slot("description", "Description", "What it is good at"),
        Paragraph("instructions", "Instructions", "How it works", spaced=True),
        Slot("keywords", "Keywords", "Planners match them with the goal"),
        Slot("skills", "Skills", spaced=True),
        Picked("backend", "Backend", backends),
        Slot("model", "Model", "The run's, unless given"),
        Arguments("command", "Command", "For the command and acp backends"),
        Slot("url", "URL", "For the a2a backend"),
        Slot("token_env", "Token env", "The variable that holds that agent's token", spaced=True),
        Picked("tool_profile", "Files", _FILES),
        Picked("bash_permission", "Shell", _SHELL),
        Picked("hitl_mode", "Mode", [("", "Default", "as config.toml says"), *MODES]),
        Slot("max_concurrent_tasks", "At once", "Any number of steps", spaced=True),
        ServersSlot(),
    ]
    return _RoleForm(title, Role, start, slots, keep)


class RoleRows(Rows[Role]):
    def __init__(self, id: str, items: Sequence[Role], squad: "Squad") -> None:
        super().__init__(id, items)
        self._squad = squad

    def lines(self) -> list[Content]:
        return columns(
            [
                (safe(role.key, speaker(role.key), True), safe(rights_of(role), "$text-muted", True))
                for role in self.items
            ]
        )

    def form(self, item: Role | None) -> Editor[Role]:
        async def vet(role: Role) -> None:
            if any(each.key == role.key and each is not item for each in self.items):
                raise wrong("key", "The blueprint has a role with this key.")

        title = f"The blueprint's role {item.key}" if item else "New role of the blueprint"
        return role_form(self._squad, title, given(item), item is None, vet)


class BlueprintForm(Editor[Blueprint]):
    """The form that edits a blueprint."""

    def __init__(
        self, squad: "Squad", title: str, start: Given, new: bool, registered: Sequence[str]
    ) -> None:
        roster = RowsSlot("roles", "Own roles", Role, lambda name, items: RoleRows(name, items, squad))
        topologies = [(name, name or "Step graph", summary) for name, summary in squad.topologies().items()]
        topology = Picked("topology", "Topology", topologies, spaced=True)

        def roles() -> list[str]:
            return [*(role.key for role in roster.rows.items), *registered]

        async def keep(blueprint: Blueprint) -> None:
            try:
                await asyncio.to_thread(squad.add_blueprint, blueprint, replace=not new)
            except InvalidInput as error:
                if error.problems:
                    raise
                raise wrong("steps", str(error)) from None

        def arrange(steps: Sequence[Step]) -> Sequence[Step]:
            usual = "".join(each.topology for each in options.rows.items)
            return squad.arrange(steps, str(topology.held()) or usual)

        options = options_slot(squad, roles)
        self._steps = steps_slot(roles, arrange)
        slots = [
            *([Slot("key", "Key", "How runs name it")] if new else []),
            Slot("name", "Name"),
            Slot("description", "Description", "What it is for"),
            Slot("keywords", "Keywords", "Goals with these words follow it"),
            topology,
            self._steps,
            roster,
            checks_slot(roles),
            options,
            Paragraph("template", "Template", "The deliverable's headings"),
        ]
        super().__init__(title, Blueprint, start, slots, keep)

    @on(Select.Changed, "#topology")
    def _rearrange(self) -> None:
        self._steps.rows.draw(self._steps.rows.highlighted or 0)
