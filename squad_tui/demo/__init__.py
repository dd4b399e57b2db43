"""The demo: scripted runs on the real engine, in the console or printed."""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory


def play(data: Path | None, headless: bool = False, as_json: bool = False) -> int:
    """Returns the exit code. Without `data`, nothing is left behind."""
    with nullcontext(data) if data else TemporaryDirectory(prefix="agent-squad-demo-") as folder:
        if headless or as_json or not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
            from squad_tui.demo.headless import print_demo

            return print_demo(Path(folder), as_json)
        from squad_tui.demo.live import open_demo

        return open_demo(Path(folder))
