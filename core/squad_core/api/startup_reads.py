"""What a face reads of the data directory before the engine has loaded. It imports no pydantic."""

import json
import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from squad_core.config.location import CONFIG, THEMES, data_path, is_read_only
from squad_core.files.disk import replace
from squad_core.storage.titles import read_title

_VISIT = "console.json"
_APPEARANCE = ("language", "theme", "keys")


class DataDirectory:
    """Reads without checking, and raises nothing: a `Squad` on the same directory says what is wrong."""

    def __init__(self, given: Path | None) -> None:
        self.path = data_path(given)
        self.themes = self.path / THEMES
        self.read_only = is_read_only(self.path)

    def run_ids(self) -> list[str]:
        """The ids of all runs, newest first."""
        with suppress(OSError):
            return sorted((name for name in os.listdir(self.path / "runs") if name[0] != "."), reverse=True)
        return []

    def summaries(self, run_ids: Iterable[str]) -> Iterator[tuple[str, Any]]:
        """Each run's id with the JSON of its `RunSummary`, if that can be read."""
        for run_id in run_ids:
            with suppress(OSError, ValueError, RecursionError):
                yield run_id, json.loads((self.path / "runs" / run_id / "workspace.json").read_bytes())

    def title(self, run_id: str) -> str:
        """What the operator has renamed the run to."""
        return read_title(f"{self.path}/runs/{run_id}")

    def _config(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, RecursionError):
            return tomllib.loads((self.path / CONFIG).read_text("utf-8-sig"))
        return {}

    def _setting(self, name: str) -> str:
        return str(self._config().get(name, ""))

    def copy_appearance(self, to: "DataDirectory") -> None:
        """Gives an empty directory this one's language, theme and keys, and none of its other settings."""
        import shutil

        import tomlkit

        kept = {name: value for name, value in self._config().items() if name in _APPEARANCE}
        with suppress(OSError):
            (to.path / CONFIG).write_text(tomlkit.dumps(kept), "utf-8")
            shutil.copytree(self.themes, to.themes)

    def theme(self) -> str:
        """The theme that config.toml names, if any."""
        return self._setting("theme")

    def language(self) -> str:
        """The reader's: from AGENT_SQUAD_LANG, else config.toml, else the locale."""
        locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
        chosen = os.environ.get("AGENT_SQUAD_LANG", "").strip() or self._setting("language").strip() or locale
        return "zh" if chosen.lower().startswith("zh") else "en"

    def create_themes_folder(self) -> None:
        """Only a folder that exists can be watched for changes."""
        with suppress(OSError):
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            self.themes.mkdir(exist_ok=True)

    def last_visit(self) -> tuple[float | None, set[str]]:
        """When the operator last left the console, and the runs that leaving may have cut off."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            last = json.loads((self.path / _VISIT).read_bytes())
            return float(last["left"]), set(last["paused"])
        return None, set()

    def save_visit(self, left: float, paused: list[str]) -> None:
        with suppress(OSError):
            replace(str(self.path / _VISIT), json.dumps({"left": left, "paused": paused}).encode())
