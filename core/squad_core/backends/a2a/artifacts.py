"""Turns what a remote agent returns into a step's output and files."""

import json
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePosixPath

from a2a import types as a2a
from google.protobuf.json_format import MessageToDict

from squad_core.config.registry import file_identity
from squad_core.files import paths
from squad_core.storage.deliveries import OUTPUT

FOLDER = "artifacts"
"""Kept apart from the step's own files, so that no remote name can be a control file or the brief."""


def save(step_folder: Path, artifacts: Iterable[a2a.Artifact]) -> str:
    """Writes the files, and returns the output: the loose text, or else a list of the files."""
    texts: list[str] = []
    files: dict[str, str] = {}
    for artifact in artifacts:
        # A streamed artifact comes as many parts, which are pieces of one text or file.
        text, contents = "", dict[str, bytes]()
        for part in artifact.parts:
            name = part.filename or artifact.name
            match part.WhichOneof("content"):
                case "text" if part.filename in ("", OUTPUT):
                    text += part.text
                case "text" | "raw":
                    contents[name] = contents.get(name, b"") + (part.raw or part.text.encode())
                case "data":
                    name = f"{name.removesuffix('.json') or 'data'}.json"
                    line = json.dumps(MessageToDict(part.data), ensure_ascii=False) + "\n"
                    contents[name] = contents.get(name, b"") + line.encode()
                case "url":
                    texts.append(f"{name or 'A file'}, not fetched: {part.url}")
        texts.append(text)
        for name, content in contents.items():
            path = f"{FOLDER}/{_free_name(name, files)}"
            paths.write(paths.inside(step_folder, path), content)
    return "\n\n".join(filter(None, texts)) or "".join(f"- {FOLDER}/{name}\n" for name in files.values())


def _free_name(wanted: str, taken: dict[str, str]) -> str:
    last = re.sub(r"[\x00-\x1f\x7f-\x9f]", "_", re.split(r"[/\\]", wanted)[-1])
    safe = PurePosixPath(last.encode()[-200:].decode(errors="ignore").strip(". ") or "file")
    names = (f"{safe.stem}-{number}{safe.suffix}" if number > 1 else safe.name for number in count(1))
    name = next(each for each in names if file_identity(each) not in taken)
    taken[file_identity(name)] = name
    return name
