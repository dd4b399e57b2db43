"""One accepted unit on a large repository, by a worker that takes no time: copy, measure, sign and apply."""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from squad_core import Squad

_CONTRACT = '```toml\nfallback_to_host = "never"\n[[roles.implementation]]\nadapter = "codex"\n```\n'
_MESSAGE = {"type": "agent_message", "text": json.dumps({"status": "completed", "summary": "Done."})}
_EVENTS = ({"type": "item.completed", "item": _MESSAGE}, {"type": "turn.completed"})


def lay_out(folder: Path, files: int) -> Path:
    root, worker = folder / "repository", folder / "codex"
    for number in range(files):
        path = root / f"package{number // 50}" / f"module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{line} = {number * line}\n" for line in range(60)))
    (root / "AGENT-EXECUTION.md").write_text(_CONTRACT)
    for arguments in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    printed = " ".join(f"'{json.dumps(each)}'" for each in _EVENTS)
    worker.write_text(f"#!/bin/sh\necho fixed > package0/module0.py\nprintf '%s\\n' {printed}\n")
    worker.chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    os.sync()
    return root


async def _measure(folder: Path, files: int) -> float:
    root = lay_out(folder, files)
    async with Squad(folder / "data") as squad:
        controller = await squad.repository(root).controller("Fix it.", allow=["package0"])
        began = time.perf_counter()
        report = await controller.run()
        spent = time.perf_counter() - began
    if (root / "package0/module0.py").read_text() != "fixed\n":
        raise SystemExit(f"The unit was not applied: {report.detail}")
    return spent


if __name__ == "__main__":
    print(json.dumps({"ms": 1000 * asyncio.run(_measure(Path(sys.argv[1]).resolve(), int(sys.argv[3])))}))
