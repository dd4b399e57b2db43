"""What the console asks of the terminal beyond drawing: a title, an editor, and to outlive it."""

import codecs
import io
import os
import select
import shlex
import signal
import socket
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from textual._xterm_parser import XTermParser
from textual.app import App, SuspendNotSupported
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key

from squad_core.model.errors import InvalidInput, Refused
from squad_tui.console.widgets.text import takes_text
from squad_tui.visible import visible

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_ESCAPE = "\x1b"
_EDITS = "bfd\x7f\x08\r"
"""With Alt, these are habits of editing text."""


class Chord(Key):
    """Alt with a key, or Escape and that key in one burst: a terminal sends the same for both."""

    def __init__(self, character: str, together: list[Key], alone: list[Key], by_itself: bool) -> None:
        """`by_itself` says that its two bytes came in a read of their own, as those of one stroke do."""
        super().__init__("chord", None)
        self._together, self._alone = together, alone
        self._edits = by_itself or character in _EDITS

    def meant(self, app: App[Any]) -> list[Key]:
        bound = any(
            each.key.startswith("alt+") and each.key in app.active_bindings for each in self._together
        )
        if bound or (self._edits and takes_text(app.focused)):
            return self._together
        return [Key("escape", _ESCAPE), *self._alone]


class _Parser(XTermParser):
    """Textual's drops an Escape that another key follows at once."""

    last_read = ""

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[Key]:
        keys = super()._sequence_to_key_events
        if len(sequence) != 2 or sequence[0] != _ESCAPE or sequence[1] in "[O":
            return keys(sequence, alt)
        character = sequence[1]
        together = [*keys(sequence)] or [*keys(character, True)]
        return [Chord(character, together, [*keys(character)], by_itself=sequence == self.last_read)]


class _TerminalOutput(io.FileIO):
    """Textual's writer dies of an error, and the app then waits for it for ever."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError:
            _hang_up()
            return memoryview(data).nbytes


class Terminal(LinuxDriver):
    """Sleeps while nothing is typed, reports its failure as a SIGHUP, and leaves its title as it was found."""

    def start_application_mode(self) -> None:
        self._file = io.TextIOWrapper(
            io.BufferedWriter(_TerminalOutput(2, "w", closefd=False)), "utf-8", "replace"
        )
        self._file.write(_SAVE_TITLE + _title_sequence(self._app.title))
        self._stopped, self._stop = socket.socketpair()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        self.write(_RESTORE_TITLE)
        super().stop_application_mode()

    def disable_input(self) -> None:
        self._stop.close()
        super().disable_input()

    def run_input_thread(self) -> None:
        """Textual's own wakes ten times a second, and dies of a byte that is not UTF-8."""
        parser, decoder = _Parser(), codecs.getincrementaldecoder("utf-8")("replace")
        patience: float | None = None
        with self._stopped as stopped, suppress(OSError):
            while stopped not in (ready := select.select([self.fileno, stopped], [], [], patience)[0]):
                typed = os.read(self.fileno, 4096) if ready else None
                if typed == b"":
                    break
                # To the parser, no text is the end of the input. A lone Escape is a key once nothing follows.
                text = decoder.decode(typed or b"")
                parser.last_read = text or parser.last_read
                for message in parser.feed(text) if text else parser.tick():
                    self.process_message(message)
                patience = ESCAPE_DELAY + 0.005 if typed else None
            else:
                return
        _hang_up()


def _hang_up() -> None:
    os.kill(os.getpid(), signal.SIGHUP)


def _title_sequence(title: str) -> str:
    return f"\x1b]2;{visible(title, one_line=True)}\a"


def entitle(app: App[Any], title: str) -> None:
    if title != app.title:
        app.title = title
        if app._driver:
            app._driver.write(_title_sequence(title))


def edit(app: App[Any], path: str) -> None:
    """Gives the terminal to the operator's editor until that exits. The engine's thread works on."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Ctrl+C in the editor reaches this process too.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with app.suspend():
            problem = _run(editor, os.path.abspath(path))
    except SuspendNotSupported:
        raise Refused("An editor needs a terminal.") from None
    finally:
        signal.signal(signal.SIGINT, before)
    if problem:
        raise InvalidInput(f"The editor {editor!r} {problem}. Check $VISUAL and $EDITOR.")


def _run(editor: str, path: str) -> str:
    """What went wrong. An error that left `suspend` would leave the screen off."""
    try:
        code = subprocess.call([*(shlex.split(editor) or ["vi"]), path])
    except (OSError, ValueError) as error:
        return f"cannot be started: {error}"
    return f"exited with {code}" if code else ""
