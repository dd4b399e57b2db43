"""Theme files, checked and turned into Textual themes.

Beside Textual's variables, a theme gives `$running`, `$text-faint`, `$selection` and `$speaker-0` to
`$speaker-5`. The checks are plain code because this runs before the first paint, and pydantic loads after.
"""

import re
import tomllib
import zlib
from pathlib import Path

from textual.theme import Theme

import squad_themes
from squad_core.model.errors import InvalidInput, suggest

DEFAULT = "dark"
SPEAKERS = 6
_COLORS = (
    *("background", "surface", "panel", "foreground", "muted", "faint", "border", "border_blurred"),
    *("selection", "primary", "accent", "success", "warning", "error", "running"),
)


def built_in() -> list[Theme]:
    return [load(path) for path in sorted(Path(squad_themes.__file__).parent.glob("*.toml"))]


def speaker(name: str) -> str:
    """The variable of a role's color, which is the same in every pane and process."""
    return f"$speaker-{zlib.crc32(name.encode(errors='replace')) % SPEAKERS}"


def load(path: Path) -> Theme:
    """The theme is named after its file."""
    try:
        data = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"The theme {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInput(f"The theme {path} cannot be read: {error}.") from None
    if not re.fullmatch(r"[A-Za-z0-9_-]+", path.stem):
        raise InvalidInput(f"The theme {path} needs a file name of a-z, digits, - and _. Rename it.")
    dark, colors = data.get("dark"), data.get("colors")
    if not isinstance(dark, bool) or not isinstance(colors, dict):
        raise InvalidInput(f"The theme {path} needs `dark = true` or `false`, and a [colors] table.")
    speakers = colors.pop("speakers", None)
    if not isinstance(speakers, list) or not speakers:
        raise InvalidInput(f"The theme {path} needs `speakers`, a list of colors.")
    if unknown := [name for name in colors if name not in _COLORS]:
        raise InvalidInput(f"The theme {path} has no use for {unknown[0]!r}. {suggest(unknown[0], _COLORS)}")
    named = {name: colors.get(name) for name in _COLORS}
    named |= {f"speaker-{index}": speakers[index % len(speakers)] for index in range(SPEAKERS)}
    return _theme(path.stem, dark, {name: _color(path, name, value) for name, value in named.items()})


def _color(path: Path, name: str, value: object) -> str:
    if isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value):
        return value
    raise InvalidInput(f'The theme {path} needs a color such as "#7aa7f7" for {name}.')


def _theme(name: str, dark: bool, color: dict[str, str]) -> Theme:
    uses = {
        "foreground": ("text", "block-cursor-foreground", "block-cursor-blurred-foreground"),
        "muted": ("text-muted", "scrollbar-hover"),
        "faint": ("text-faint", "text-disabled", "scrollbar"),
        "border": ("border", "scrollbar-active"),
        "border_blurred": ("border-blurred",),
        "selection": ("selection", "block-cursor-background", "input-selection-background"),
        "panel": ("block-cursor-blurred-background",),
        "background": ("scrollbar-background", "scrollbar-background-hover", "scrollbar-background-active"),
        "running": ("running",),
    }
    variables = {variable: color[source] for source, names in uses.items() for variable in names}
    return Theme(
        name=name,
        dark=dark,
        primary=color["primary"],
        secondary=color["running"],
        accent=color["accent"],
        success=color["success"],
        warning=color["warning"],
        error=color["error"],
        foreground=color["foreground"],
        background=color["background"],
        surface=color["surface"],
        panel=color["panel"],
        variables=variables | {key: value for key, value in color.items() if key.startswith("speaker")},
    )
