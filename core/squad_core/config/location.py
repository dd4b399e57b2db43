"""Where the data directory is. It imports little, so that a face can ask before the engine has loaded."""

import os
from pathlib import Path

from squad_core.locales import phrase
from squad_core.model.errors import StorageError

CONFIG = "config.toml"
THEMES = "themes"


def data_path(given: Path | str | None) -> Path:
    chosen = given or os.environ.get("AGENT_SQUAD_DATA", "").strip()
    if not chosen:
        from platformdirs import user_data_dir

        chosen = user_data_dir("agent-squad")
    return Path(os.path.expanduser(chosen)).absolute()


def is_read_only(data: Path) -> bool:
    """Whether the data directory exists and cannot be written."""
    return os.path.isdir(data) and not os.access(data, os.W_OK)


def require_writable(data: Path) -> None:
    if is_read_only(data):
        raise StorageError(
            phrase(
                "The data directory {data} is read-only, so nothing in it can change."
                " Make it writable, or choose another with --data or AGENT_SQUAD_DATA.",
                data=data,
            )
        )
