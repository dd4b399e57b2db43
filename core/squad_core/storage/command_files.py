"""How a command reaches a run's owner in another process, and how the reply comes back."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from pydantic_core import from_json, to_json

from squad_core.files.disk import remove, replace
from squad_core.locales import phrase
from squad_core.model.commands import Command
from squad_core.model.errors import Forbidden, InvalidInput, NotFound, Refused, SquadError
from squad_core.model.reasons import restored, with_phrase
from squad_core.model.tagged_json import tagged, untagged

COMMANDS = "commands"
_ERRORS = {kind.__name__: kind for kind in (Forbidden, InvalidInput, NotFound, Refused)}


def new_command_id() -> str:
    """Ids sort by time, so an owner applies commands in the order they were sent."""
    return f"{time.time_ns():x}{os.urandom(4).hex()}"


class CommandFiles:
    """The files through which other processes send commands to one run's owner, and get its replies."""

    def __init__(self, run_path: str) -> None:
        self._folder = f"{run_path}/{COMMANDS}"

    def post(self, command_id: str, command: Command) -> None:
        Path(self._folder).mkdir(exist_ok=True)
        replace(f"{self._folder}/{command_id}.json", tagged(command))

    def withdraw(self, command_id: str) -> None:
        remove(f"{self._folder}/{command_id}.json")

    def answered(self, command_id: str) -> bool:
        """Takes the reply if there is one, and raises it if it is an error."""
        path = f"{self._folder}/{command_id}.reply"
        if not os.path.exists(path):
            return False
        reply = restored(from_json(Path(path).read_bytes()), "message")
        remove(path)
        if reply:
            raise _ERRORS.get(reply["error"], SquadError)(reply["message"])
        return True

    def waiting(self) -> Iterator[tuple[str, Command]]:
        if not os.path.isdir(self._folder):
            return
        for name in sorted(os.listdir(self._folder)):
            command_id, _, suffix = name.partition(".")
            if suffix != "json" or not (command_id.isascii() and command_id.isalnum()):
                continue
            try:
                yield command_id, untagged(Command, from_json(Path(self._folder, name).read_bytes()))
            except FileNotFoundError:
                continue
            except (ValueError, KeyError, TypeError, AttributeError):
                self.reply(
                    command_id,
                    InvalidInput(phrase("The process that drives this run cannot read that command.")),
                )

    def reply(self, command_id: str, error: SquadError | None) -> None:
        reply = (
            with_phrase({"error": type(error).__name__, "message": str(error)}, "message") if error else {}
        )
        replace(f"{self._folder}/{command_id}.reply", to_json(reply))
        self.withdraw(command_id)
