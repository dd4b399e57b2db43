"""Theme files, checked and turned into Textual themes, and the choice among them."""

import re
import tomllib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from textual.app import App
from textual.theme import Theme

import squad_themes
from squad_core.locales import phrase, tr, worded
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
        raise InvalidInput(
            phrase("The theme {path} is not UTF-8 text. Save it as UTF-8.", path=path)
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInput(
            phrase("The theme {path} cannot be read: {error}.", path=path, error=error)
        ) from None
    if not re.fullmatch(r"[A-Za-z0-9_-]+", path.stem):
        raise InvalidInput(
            phrase("The theme {path} needs a file name of a-z, digits, - and _. Rename it.", path=path)
        )
    dark, colors = data.get("dark"), data.get("colors")
    if not isinstance(dark, bool) or not isinstance(colors, dict):
        raise InvalidInput(
            phrase("The theme {path} needs `dark = true` or `false`, and a [colors] table.", path=path)
        )
    speakers = colors.pop("speakers", None)
    if not isinstance(speakers, list) or not speakers:
        raise InvalidInput(phrase("The theme {path} needs `speakers`, a list of colors.", path=path))
    if unknown := [name for name in colors if name not in _COLORS]:
        raise InvalidInput(
            phrase(
                "The theme {path} has no use for {unknown!r}. {suggest}",
                path=path,
                unknown=unknown[0],
                suggest=suggest(unknown[0], _COLORS),
            )
        )
    named = {name: colors.get(name) for name in _COLORS}
    named |= {f"speaker-{index}": speakers[index % len(speakers)] for index in range(SPEAKERS)}
    return _theme(path.stem, dark, {name: _color(path, name, value) for name, value in named.items()})


def _color(path: Path, name: str, value: object) -> str:
    if isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value):
        return value
    raise InvalidInput(
        phrase('The theme {path} needs a color such as "#7aa7f7" for {name}.', path=path, name=name)
    )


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
    variables |= {key: value for key, value in color.items() if key.startswith("speaker")}
    same = "primary", "accent", "success", "warning", "error", "foreground", "background", "surface", "panel"
    named: dict[str, Any] = {each: color[each] for each in same}
    return Theme(name=name, dark=dark, secondary=color["running"], variables=variables, **named)


class LoadedThemes(NamedTuple):
    themes: list[Theme]
    problems: dict[str, str]
    """By the name of the theme."""


def own_themes(folder: Path) -> LoadedThemes:
    found = LoadedThemes([], {})
    for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")):
        try:
            found.themes.append(load(path))
        except InvalidInput as error:
            found.problems[path.stem] = worded(error)
    return found


class ThemeSwitcher:
    """Registers the themes with the app, and applies the one that is selected."""

    def __init__(self, app: App[Any], warn: Callable[[str], None]) -> None:
        self.names: list[str] = []
        self._app, self._warn = app, warn
        self._built_in = built_in()
        self._problems: dict[str, str] = {}
        self._wanted = DEFAULT

    def offer(self, found: LoadedThemes) -> None:
        """A theme that is broken while it is being edited stays as it last was."""
        current = self._app.get_theme(self._wanted)
        kept = [name for name in self.names if name in found.problems]
        offered = {each.name: each for each in (*self._built_in, *found.themes)}
        for name, theme in offered.items():
            if name not in kept:
                self._app.register_theme(theme)
        self.names = list(dict.fromkeys([*offered, *kept]))
        for name, problem in found.problems.items():
            if problem != self._problems.get(name):
                self._warn(problem)
        self._problems = found.problems
        self._apply()
        if self._app.is_running and current != self._app.get_theme(self._wanted):
            self._app.mutate_reactive(App.theme)

    def select(self, name: str) -> None:
        if name not in (*self.names, *self._problems, self._wanted):
            self._warn(
                tr(
                    "config.toml names the theme {name!r}, which is not there. {suggest}",
                    name=name,
                    suggest=suggest(name, self.names),
                )
            )
        self._wanted = name
        self._apply()

    def next(self) -> str:
        return self.names[(self.names.index(self._app.theme) + 1) % len(self.names)]

    def _apply(self) -> None:
        self._app.theme = self._wanted if self._wanted in self.names else DEFAULT
