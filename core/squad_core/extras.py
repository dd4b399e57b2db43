"""The optional parts of the product, and the command that installs each."""

import json
import shlex
import sys
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from squad_core.locales import phrase
from squad_core.model.errors import SquadError

EXTRAS = {
    "a2a": "a2a",
    "mcp": "mcp",
    "acp": "acp",
    "reports": "duckdb",
    "scripts": "pydantic_monty",
    "temporal": "temporalio",
}
"""Each extra, with the module that it brings."""
_DISTRIBUTION = "squad-tui"


class MissingExtra(SquadError):
    """A feature whose library is not installed."""


def installed(extra: str) -> bool:
    return find_spec(EXTRAS[extra]) is not None


def require(extra: str) -> None:
    if not installed(extra):
        raise MissingExtra(
            phrase("The extra {extra!r} is not installed. {remedy}", extra=extra, remedy=remedy(extra))
        )


def remedy(extra: str) -> str:
    """Names the path or repository that this copy came from: on an index, the name may be anyone's."""
    from importlib.metadata import distributions

    recorded = (each.read_text("direct_url.json") for each in distributions(name=_DISTRIBUTION))
    origin = json.loads(next(filter(None, recorded), "{}"))
    url, in_clone = origin.get("url", ""), False
    if "vcs_info" in origin:
        # pip 23 takes a repository's URL with no host for a path.
        vcs, url = origin["vcs_info"], url.replace("file:///", "file://localhost/", 1)
        wanted = [f"{_DISTRIBUTION}[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    elif url.startswith("file:"):
        editable = ["-e"] if origin.get("dir_info", {}).get("editable") else []
        wanted = [*editable, f"{unquote(urlsplit(url).path)}[{extra}]"]
    else:
        wanted, in_clone = [f".[{extra}]"], True
    # Environments that uv makes have no pip.
    pip = [sys.executable, "-m", "pip", "install"]
    installer = pip if find_spec("pip") else ["uv", "pip", "install", "--python", sys.executable]
    command = shlex.join([*installer, *wanted])
    if in_clone:
        return phrase("Run in a clone of the repository: {command}", command=command)
    return phrase("Run: {command}", command=command)
