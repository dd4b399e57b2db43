"""Opens a file in the operator's editor."""

import os
import shlex
import signal
import subprocess
from typing import Any

from textual.app import App, SuspendNotSupported

from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput, Refused


def edit(app: App[Any], path: str) -> None:
    """Gives the terminal to the operator's editor until that exits. The engine's thread works on."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Ctrl+C in the editor reaches this process too.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with app.suspend():
            problem = _run(editor, os.path.abspath(path))
    except SuspendNotSupported:
        raise Refused(phrase("An editor needs a terminal.")) from None
    finally:
        signal.signal(signal.SIGINT, before)
    if problem:
        raise InvalidInput(problem)


def _run(editor: str, path: str) -> str:
    """What went wrong. An error that left `suspend` would leave the screen off."""
    try:
        code = subprocess.call([*(shlex.split(editor) or ["vi"]), path])
    except (OSError, ValueError) as error:
        return phrase(
            "The editor {editor!r} cannot be started: {error}. Check $VISUAL and $EDITOR.",
            editor=editor,
            error=error,
        )
    return (
        phrase(
            "The editor {editor!r} exited with {code}. Check $VISUAL and $EDITOR.", editor=editor, code=code
        )
        if code
        else ""
    )
