"""Where the data directory is. It imports little, so that a face can ask before the engine has loaded."""

import os
from pathlib import Path

CONFIG = "config.toml"
THEMES = "themes"


def data_path(given: Path | str | None) -> Path:
    chosen = given or os.environ.get("AGENT_SQUAD_DATA", "").strip()
    if not chosen:
        from platformdirs import user_data_dir

        chosen = user_data_dir("agent-squad")
    return Path(os.path.expanduser(chosen)).absolute()
