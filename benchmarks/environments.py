"""The peers' own environments, made on first use."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NODE = ROOT / ".venv-peers-node"
NO_TELEMETRY = {
    "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
    "ENABLE_INSTRUMENTATION": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
}


@dataclass(frozen=True)
class Peer:
    key: str
    package: str
    versions: str
    extras: tuple[str, ...] = ()

    @property
    def home(self) -> Path:
        return ROOT / f".venv-peers-{self.key}"

    @property
    def python(self) -> str:
        return str(self.home / "bin" / "python")


class NodePeer(Peer):
    """A program from npm. Its probe runs in our own Python."""

    @property
    def python(self) -> str:
        return sys.executable

    def program(self, name: str) -> Path:
        return self.home / "node_modules" / ".bin" / name


PI = NodePeer("pi", "@earendil-works/pi-coding-agent", "1.11.0")
CODEX = NodePeer("codex", "@openai/codex", "0.177.4")


@cache
def install(peer: Peer) -> str | None:
    """The peer's version, or None if it cannot be installed. The installer says why on standard error."""
    try:
        return _with_npm(peer) if isinstance(peer, NodePeer) else _with_pip(peer)
    except (OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return None


def _with_npm(peer: Peer) -> str:
    if not (NODE / "bin" / "node").exists():
        create = ["micromamba", "create", "-y", "-q", "-p", NODE, "-c", "conda-forge", "nodejs>=22.19"]
        subprocess.run(create, check=True, stdout=sys.stderr)
    manifest = peer.home / "node_modules" / peer.package / "package.json"
    if not manifest.exists() or json.loads(manifest.read_bytes())["version"] != peer.versions:
        print(f"Installing {peer.package} in {peer.home.name}", file=sys.stderr)
        quiet = ["--silent", "--no-audit", "--no-fund", "--no-update-notifier"]
        subprocess.run(
            ["npm", "install", "--prefix", peer.home, *quiet, f"{peer.package}@{peer.versions}"],
            env=os.environ | {"PATH": f"{NODE}/bin:{os.environ['PATH']}"},
            check=True,
            stdout=sys.stderr,
        )
    return peer.versions


def _with_pip(peer: Peer) -> str:
    wanted = [peer.package + peer.versions, *peer.extras]
    stamp = peer.home / "installed.txt"
    ask = f"from importlib.metadata import version; print(version({peer.package!r}))"
    if not stamp.exists() or stamp.read_text().splitlines() != wanted:
        print(f"Installing {peer.package} in {peer.home.name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", peer.home], check=True)
        pip = [peer.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, *wanted], check=True, stdout=sys.stderr)
        stamp.write_text("\n".join(wanted))
    return subprocess.check_output([peer.python, "-c", ask], text=True).strip()
