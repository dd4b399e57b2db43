"""A role's rights in one line."""

from squad_core.model.roles import Role, Shell, ToolProfile
from squad_tui.words import ENGLISH, Words

_SHELL = {Shell.DENY: "no shell", Shell.ASK: "shell if you allow it", Shell.ALLOW: "shell without asking"}


def rights_of(role: Role, say: Words = ENGLISH) -> str:
    files = "reads files" if role.tool_profile is ToolProfile.READ else "writes files"
    return f"{role.backend} · {say(files)} · {say(_SHELL[role.bash_permission])}"
