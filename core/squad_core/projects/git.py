"""Runs the git program, apart from the user's configuration, variables and hooks."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import IO, Self

from squad_core.files.user_files import shown
from squad_core.locales import phrase
from squad_core.model.errors import DiskFull, InvalidInput, StorageError, cause_of, is_disk_full

# Without any HOME, git refuses a repository whose own configuration has a path that starts with ~.
_ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "HOME": os.devnull}
_ALWAYS = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
    # Otherwise glibc hands zlib's buffers back to the kernel after every file.
    "MALLOC_TOP_PAD_": "4194304",
}
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.quotePath=false",
    "apply.ignoreWhitespace=no",
)
_NO_SPACE = re.compile("No space left on device|Disk quota exceeded|Out of diskspace")


class GitFailed(StorageError):
    """Git ended with an error. `cause` is in its own words."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Git:
    """The git program in one folder, with given variables and settings."""

    folder: str
    variables: Mapping[str, str] = field(default_factory=lambda: _ISOLATED)
    settings: tuple[str, ...] = ()

    def using(self, **variables: str) -> Self:
        return replace(self, variables={**self.variables, **variables})

    def setting(self, *settings: str) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def run(
        self,
        *arguments: str,
        feed: bytes | IO[bytes] = b"",
        to: IO[bytes] | None = None,
        timeout_s: float | None = None,
    ) -> bytes:
        stdin = subprocess.PIPE if isinstance(feed, bytes) else feed
        with self._start(arguments, stdin, to or subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(feed if isinstance(feed, bytes) else None, timeout_s)
            except subprocess.TimeoutExpired as error:
                process.kill()
                raise StorageError(
                    phrase(
                        "git {command} did not end within {timeout_s:.0f} s in {folder}."
                        " Remove any named pipe there, and ignore folders that hold very many files.",
                        command=arguments[0],
                        timeout_s=timeout_s,
                        folder=shown(self.folder),
                    )
                ) from error
        self._check(arguments, process.returncode, errors)
        return output or b""

    def head(self, size: int, *arguments: str) -> bytes:
        """Runs git, and stops it after the first `size` bytes of its output."""
        with self._start(arguments, subprocess.DEVNULL, subprocess.PIPE) as process:
            assert process.stdout and process.stderr
            output = process.stdout.read(size)
            if len(output) == size:
                process.kill()
            else:
                errors = process.stderr.read()
                self._check(arguments, process.wait(), errors)
        return output

    def line(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """Runs git for one line of output. None if it fails."""
        with suppress(GitFailed):
            return self.line(*arguments)
        return None

    def entries(self, command: str, *arguments: str, timeout_s: float | None = None) -> list[str]:
        return os.fsdecode(self.run(command, "-z", *arguments, timeout_s=timeout_s)).split("\0")[:-1]

    def update_index(self, entries: Iterable[str], *options: str) -> None:
        if feed := os.fsencode("".join(f"{entry}\0" for entry in entries)):
            self.run("update-index", "-z", *options, feed=feed)

    def _start(
        self, arguments: tuple[str, ...], stdin: int | IO[bytes], stdout: int | IO[bytes]
    ) -> subprocess.Popen[bytes]:
        settings = [word for setting in (*_OVERRIDES, *self.settings) for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *settings, *arguments],
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                env={"PATH": os.environ.get("PATH", os.defpath), **_ALWAYS, **self.variables},
            )
        except FileNotFoundError as error:
            raise InvalidInput(
                phrase("A project needs the git program, which is not on PATH. Install git.")
            ) from error

    def _check(self, arguments: tuple[str, ...], status: int, errors: bytes) -> None:
        if status:
            cause = " ".join(errors[-600:].decode(errors="replace").split()) or f"status {status}"
            raise (DiskFull if _NO_SPACE.search(cause) else GitFailed)(
                phrase(
                    "git {command} failed in {folder} ({cause})."
                    " Check that folder's rights and the free disk space.",
                    command=arguments[0],
                    folder=shown(self.folder),
                    cause=cause,
                ),
                cause,
            )


@contextmanager
def file_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({shown(error.filename)})" if isinstance(error.filename, str) else ""
        raise (DiskFull if is_disk_full(error) else StorageError)(
            phrase(
                "Cannot {doing}: {cause}{where}. Check the rights and the free disk space.",
                doing=doing,
                cause=cause_of(error),
                where=where,
            )
        ) from error
