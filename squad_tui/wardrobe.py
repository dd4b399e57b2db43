"""The themes on offer, the operator's own among them, and which one the console wears."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from textual.app import App
from textual.theme import Theme

from squad_core.model.errors import InvalidInput, suggest
from squad_tui import themes


class LoadedThemes(NamedTuple):
    themes: list[Theme]
    problems: dict[str, str]
    """By the name of the theme."""


def own_themes(folder: Path) -> LoadedThemes:
    found = LoadedThemes([], {})
    for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")):
        try:
            found.themes.append(themes.load(path))
        except InvalidInput as error:
            found.problems[path.stem] = str(error)
    return found


class ThemeSwitcher:
    """Registers the themes with the app, and applies the one that is selected."""

    def __init__(self, app: App[Any], warn: Callable[[str], None]) -> None:
        self.names: list[str] = []
        self._app, self._warn = app, warn
        self._built_in = themes.built_in()
        self._problems: dict[str, str] = {}
        self._wanted = themes.DEFAULT

    def offer(self, found: LoadedThemes) -> None:
        """A theme that is broken while it is being edited stays as it last was."""
        current = self._app.get_theme(self._wanted)
        kept = [name for name in self.names if name in found.problems]
        offered = {each.name: each for each in (*self._built_in, *found.themes)}
        self._register(each for name, each in offered.items() if name not in kept)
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
                f"config.toml names the theme {name!r}, which is not there. {suggest(name, self.names)}"
            )
        self._wanted = name
        self._apply()

    def next(self) -> str:
        return self.names[(self.names.index(self._app.theme) + 1) % len(self.names)]

    def _register(self, offered: Iterable[Theme]) -> None:
        for theme in offered:
            self._app.register_theme(theme)

    def _apply(self) -> None:
        self._app.theme = self._wanted if self._wanted in self.names else themes.DEFAULT
