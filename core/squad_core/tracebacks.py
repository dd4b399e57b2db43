"""Keeps the traceback of an unexpected error in the data directory, for whoever has to mend it."""

import logging
import os
import time
import traceback
from contextlib import suppress
from pathlib import Path

from squad_core.files.user_files import shown
from squad_core.locales import phrase
from squad_core.model.limits import MB
from squad_core.secrets.redaction import Redactor

LOG = logging.getLogger("squad_core.tracebacks")
"""Also gets each traceback, which is how `--debug` prints them."""
LOG.addHandler(logging.NullHandler())


def log_traceback(error: BaseException, data: Path, redactor: Redactor) -> str:
    """Returns a sentence that names the file, or nothing if it cannot be written. The last 2 MB are kept."""
    text, path = redactor.text("".join(traceback.format_exception(error))), data / "errors.log"
    LOG.error("%s", text)
    with suppress(OSError):
        if path.exists() and path.stat().st_size > MB:
            path.replace(f"{path}.1")
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}\n{text}\n".encode(errors="replace"))
        return phrase(" The traceback is in {path}.", path=shown(path))
    return ""
