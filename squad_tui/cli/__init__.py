"""The `agent-squad` command: parses it, runs it, and turns what goes wrong into a message and a code."""

import io
import sys
import warnings
from collections.abc import Coroutine, Sequence

import typer

from squad_core import gc_tuning
from squad_core.model.errors import InvalidInput, SquadError
from squad_tui.cli.root import root
from squad_tui.cli.session import PROGRAM, Code, Session


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        gc_tuning.collect_rarely()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    session = Session()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: session.warn([str(message)])
        return _execute(session, arguments)


def _execute(session: Session, arguments: Sequence[str] | None) -> int:
    try:
        _require_text(sys.argv[1:] if arguments is None else arguments)
        result = root().main(arguments, PROGRAM, standalone_mode=False, obj=session)
        if isinstance(result, Coroutine):
            from squad_tui.cli.driving import execute

            result = execute(session, result)
        return int(result or Code.OK)
    except typer.TyperException as error:
        session.complain(f"{error.format_message()}\nSee `{session.command} --help`.")
    except SquadError as error:
        session.complain(f"{error}{_logged(session, error) if session.debug else ''}")
    except UnicodeError:
        session.complain("Some text does not fit this locale's encoding. Use UTF-8, or set PYTHONUTF8=1.")
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        session.complain(f"{error.strerror or error}{where}. Mend that, then try again.")
    except MemoryError:
        session.complain("There is not enough memory. Free some, or raise the limit, then try again.")
    except KeyboardInterrupt:
        return Code.INTERRUPTED
    except Exception as error:
        session.complain(f"An internal error stopped the command: {error!r}.{_logged(session, error)}")
        return Code.FAILED
    return Code.REFUSED


def _logged(session: Session, error: Exception) -> str:
    """Where the data directory itself is the trouble, there is no log, and Python reports the error."""
    try:
        return session.squad.log_traceback(error)
    except SquadError:
        if not isinstance(error, SquadError):
            raise
        return ""


def _require_text(arguments: Sequence[str]) -> None:
    """Bytes that the locale cannot read arrive as surrogates, which no file or journal can hold."""
    for number, argument in enumerate(arguments, 1):
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise InvalidInput(
                f"Argument {number} is not text in this locale's encoding."
                " Set the terminal to UTF-8, or set PYTHONUTF8=1."
            ) from None
