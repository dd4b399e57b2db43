"""The peers' own virtual environments, made on first use."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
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


@cache
def install(peer: Peer) -> str | None:
    """The peer's version, or None if it cannot be installed. pip says why on standard error."""
    wanted = [peer.package + peer.versions, *peer.extras]
    stamp = peer.home / "installed.txt"
    ask = f"from importlib.metadata import version; print(version({peer.package!r}))"
    try:
        if not stamp.exists() or stamp.read_text().splitlines() != wanted:
            print(f"Installing {peer.package} in {peer.home.name}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", peer.home], check=True)
            pip = [peer.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, *wanted], check=True, stdout=sys.stderr)
            stamp.write_text("\n".join(wanted))
        return subprocess.check_output([peer.python, "-c", ask], text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
