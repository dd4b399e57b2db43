"""The `agent-squad` command: parses it, runs it, and turns what goes wrong into a message and a code."""

import io
import sys
from collections.abc import Coroutine, Sequence

import typer

from squad_core.model.errors import SquadError
from squad_tui.cli.session import PROGRAM, Code, Session


def main(arguments: Sequence[str] | None = None) -> int:
    from squad_tui.cli.root import root

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    session = Session()
    try:
        result = root().main(arguments, PROGRAM, standalone_mode=False, obj=session)
        if isinstance(result, Coroutine):
            from squad_tui.cli.driving import execute

            result = execute(session, result)
        return int(result or Code.OK)
    except typer.TyperException as error:
        session.complain(f"{error.format_message()}\nSee `{session.command} --help`.")
    except SquadError as error:
        session.complain(str(error))
    except UnicodeError:
        session.complain("Some text does not fit this locale's encoding. Use UTF-8, or set PYTHONUTF8=1.")
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        session.complain(f"{error.strerror or error}{where}. Mend that, then try again.")
    except KeyboardInterrupt:
        return Code.INTERRUPTED
    return Code.REFUSED
