"""journal.jsonl: checksummed lines, read by anyone and appended by the run's owner."""

import os
import zlib
from collections.abc import Iterator

from pydantic_core import from_json

from squad_core.files.disk import replace, sync_data, sync_file, write_all
from squad_core.locales import phrase
from squad_core.model.entries import Entry, Record
from squad_core.model.errors import DamagedRun
from squad_core.model.tagged_json import tagged, untagged

JOURNAL = "journal.jsonl"
FORMAT = 2
"""Format 2 has more kinds of entry, and reasons as codes. Format 1 is read as it is."""
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_SEAL = b',"crc":"%08x"}\n'
_SEAL_BYTES = len(_SEAL % 0)


def encode(record: Record) -> bytes:
    body = b'{%s"seq":%d,"ts":%r,%s"entries":[%s]' % (
        b'"format":%d,' % FORMAT if record.seq == 1 else b"",
        record.seq,
        record.ts,
        b'"command":"%s",' % record.command.encode() if record.command else b"",
        b",".join(map(tagged, record.entries)),
    )
    return body + _SEAL % zlib.crc32(body)


def damaged(run_path: str, line: int, why: str) -> DamagedRun:
    return DamagedRun(
        phrase(
            "{run_path}/{journal} is damaged at line {line}: {why}."
            " Restore it from a copy, or remove the run.",
            run_path=run_path,
            journal=JOURNAL,
            line=line,
            why=why,
        )
    )


def read(run_path: str, offset: int = 0, seq: int = 0) -> Iterator[tuple[Record, int]]:
    """The records after a point, each with the offset of its end. A torn last line is not one."""
    with open(f"{run_path}/{JOURNAL}", "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size < offset:
            raise damaged(run_path, seq, phrase("it has been cut short"))
        file.seek(offset)
        for line in file:
            offset += len(line)
            seq += 1
            # A power cut can leave a hole of zeros in a last line whose end did reach the disk.
            if not line.endswith(b"\n") or (offset >= size and b"\0" in line):
                return
            yield _decode(run_path, line, seq), offset


def _decode(run_path: str, line: bytes, seq: int) -> Record:
    try:
        data = from_json(line)
        if seq == 1 and data["format"] not in range(1, FORMAT + 1):
            raise DamagedRun(
                phrase(
                    "{run_path} has journal format {found}, and this version reads up to {format}."
                    " Upgrade agent-squad to open it.",
                    run_path=run_path,
                    found=data["format"],
                    format=FORMAT,
                )
            )
        if line[-_SEAL_BYTES:] != _SEAL % zlib.crc32(line[:-_SEAL_BYTES]):
            raise damaged(run_path, seq, phrase("its checksum does not match"))
        if data["seq"] != seq:
            raise damaged(run_path, seq, phrase("a line is missing or repeated"))
        entries = tuple([untagged(Entry, entry) for entry in data["entries"]])
        return Record(seq, float(data["ts"]), entries, str(data.get("command", "")))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(run_path, seq, phrase("it is not a journal record")) from error


class Appender:
    def __init__(self, run_path: str, size: int) -> None:
        """Cuts off whatever follows the last whole record, which ends at `size`."""
        self._path = f"{run_path}/{JOURNAL}"
        self._fd = os.open(self._path, _APPEND, 0o600)
        if os.fstat(self._fd).st_size > size:
            os.ftruncate(self._fd, size)
        self.size = size
        self._unsynced = False
        self._unsynced_folders = () if size else (run_path, os.path.dirname(run_path))
        """A new journal's name must outlast a power cut, as its lines do."""

    def append(self, records: list[Record]) -> None:
        data = b"".join(map(encode, records))
        write_all(self._fd, data)
        self.size += len(data)
        self._unsynced = True

    def begin_with(self, records: list[Record]) -> None:
        """Writes an empty journal's first lines, all or none."""
        data = b"".join(map(encode, records))
        replace(self._path, data, sync=True)
        self._fd, replaced = os.open(self._path, _APPEND), self._fd
        os.close(replaced)
        self.size = len(data)

    def sync(self) -> None:
        if self._unsynced:
            sync_data(self._fd)
            self._unsynced = False
        for folder in self._unsynced_folders:
            sync_file(folder)
        self._unsynced_folders = ()

    def close(self) -> None:
        os.close(self._fd)
