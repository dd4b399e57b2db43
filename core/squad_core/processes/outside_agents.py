"""How an outside coding agent starts: with its own sign-in and the network, and none of the operator's keys."""

import os
import shutil
import subprocess
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from squad_core.locales import phrase
from squad_core.processes.environment import without_secrets

_FORGES = ("GH_", "GITHUB_", "GITLAB_", "GLAB_", "GL_", "GITEA_", "FORGEJO_", "BITBUCKET_", "ACTIONS_")
_CI = ("CI_JOB_", "CI_REPOSITORY_URL", "CI_REGISTRY_", "CI_DEPLOY_", "SYSTEM_ACCESSTOKEN", "AZURE_DEVOPS_")
_WITHHELD = ("AGENT_SQUAD_", "GIT_", "GCM_", "SSH_", "VSCODE_GIT_", *_FORGES, *_CI)
_NO_REMOTES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file",
    "GIT_TERMINAL_PROMPT": "0",
}
_IN_HOME = (".ssh", ".netrc", ".gitconfig", ".git-credentials", ".git-credential-cache", ".cache/git")
_IN_CONFIG = ("git", "gh", "hub", "glab-cli", "tea")
# With processes of its own, it cannot read the engine's environment, and no daemon of its outlives it.
_OPEN = ("--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent", "--new-session")

UNCONFINED = phrase("No sandbox works here, so the agent can read and write whatever you can.")
_OWN_SANDBOX_ONLY = phrase(
    "This system forbids one sandbox inside another, so the agent has only its own, and can read"
    " whatever you can."
)


def environment(secrets: Collection[str]) -> dict[str, str]:
    tokens = [value for name, value in os.environ.items() if name.startswith(_WITHHELD) and "TOKEN" in name]
    kept = without_secrets([*secrets, *tokens])
    return {name: value for name, value in kept.items() if not name.startswith(_WITHHELD)} | _NO_REMOTES


def confinement(
    data: Path,
    project: Path | None,
    readable: list[Path],
    writable: list[Path],
    secret: list[Path],
    has_sandbox: bool,
) -> list[str]:
    """What to put before a command to hide the data directory, the `secret` files and git's and the forges'
    credentials, and to make the operator's tree read-only. It blocks.

    Empty where bubblewrap does not work, and for an agent that `has_sandbox` where that would not work inside ours.
    """
    if not (bubblewrap := shutil.which("bwrap")) or not _works(bubblewrap, nested=has_sandbox):
        return []
    home = Path.home().resolve()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    hidden = [data, *secret, *(home / name for name in _IN_HOME), *(config / name for name in _IN_CONFIG)]
    hidden += [Path(socket)] if (socket := os.environ.get("SSH_AUTH_SOCK")) else []
    # Its remotes may hold a token.
    hidden += [project / ".git"] if project else []
    rules: dict[Path, tuple[str, ...]] = {}
    for path in _present([project] if project else []):
        rules[path] = ("--ro-bind", str(path))
    for path in _present(hidden):
        rules[path] = ("--tmpfs",) if path.is_dir() else ("--dev-bind", os.devnull)
    rules |= {path: ("--ro-bind", str(path)) for path in _present(readable)}
    rules |= {path: ("--bind", str(path)) for path in _present(writable)}
    # Parents first. A rule about all of the home directory would cost the agent its sign-in.
    paths = (path for path in sorted(rules) if not home.is_relative_to(path))
    return [bubblewrap, *_OPEN, *(word for path in paths for word in (*rules[path], str(path))), "--"]


def _present(paths: Sequence[Path]) -> list[Path]:
    return [path.resolve() for path in paths if os.path.exists(path)]


def why_unconfined() -> str:
    """What to tell the operator when `confinement` was empty."""
    return _OWN_SANDBOX_ONLY if forbids_nesting() else UNCONFINED


def forbids_nesting() -> bool:
    """Whether bubblewrap works, but not inside itself, as on Ubuntu 25.04. The first call blocks."""
    bubblewrap = shutil.which("bwrap")
    return bool(bubblewrap and _works(bubblewrap, nested=False) and not _works(bubblewrap, nested=True))


@cache
def _works(bubblewrap: str, *, nested: bool) -> bool:
    inner = [bubblewrap, "--unshare-user", "--ro-bind", "/", "/"] if nested else []
    command = [bubblewrap, *_OPEN, *inner, "/bin/sh", "-c", ":"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
