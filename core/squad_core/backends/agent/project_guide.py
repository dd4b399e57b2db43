"""What a project tells agents: its AGENTS.md, or else its CLAUDE.md."""

from pathlib import Path

from squad_core.files.disk import open_regular
from squad_core.files.paths import inside
from squad_core.files.user_files import decode_text
from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput
from squad_core.model.limits import CONTROL_FILE_BYTES

_NAMES = ("AGENTS.md", "CLAUDE.md")
_CHARS = 16_000


def guide(copy: Path) -> tuple[str, str]:
    """Its section of the prompt, and its file's name. Both are empty if the project has none that can be read."""
    for wanted in _NAMES:
        try:
            path = named(copy, wanted)
            text = text_inside(copy, path).strip()
        except (OSError, InvalidInput):
            continue
        if text:
            more = f"\n[There is more. Read {path.name} for the rest.]" if len(text) > _CHARS else ""
            return f"# The project's {path.name}\n\n{text[:_CHARS]}{more}", path.name
    return "", ""


def named(folder: Path, name: str) -> Path:
    """The entry of that name, or else the first that differs from it only in letter case."""
    alike = (each for each in folder.iterdir() if each.name.casefold() == name.casefold())
    return min(alike, key=lambda each: (each.name != name, each.name), default=folder / name)


def text_inside(root: Path, path: Path) -> str:
    """Follows a link only as long as it stays under `root`, and out of git's own files."""
    try:
        target = inside(root, str(path.relative_to(root)))
    except InvalidInput as error:
        raise InvalidInput(phrase("It is a link that leads out of the project.")) from error
    if ".git" in target.relative_to(root.resolve()).parts:
        raise InvalidInput(phrase("It is a link that leads into .git."))
    with open_regular(target) as file:
        data = file.read(CONTROL_FILE_BYTES)
    return decode_text(data, "It").replace("\r\n", "\n")
