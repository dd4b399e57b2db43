"""Reads a folder of documents, with agent-squad or markitdown, in a process that starts for it."""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

_NUMBER = re.compile(r"\d+\.\d+")


def with_squad(given: Path) -> list[str]:
    from squad_core.documents.materials import TEXTS, gather, survey

    materials = gather(survey([given]), context := given.with_name("context"))
    return [(context / TEXTS / each.path).read_text() for each in materials]


def with_markitdown(given: Path) -> list[str]:
    from markitdown import MarkItDown

    reader = MarkItDown()
    return [reader.convert(each).markdown for each in sorted(given.iterdir())]


def main(folder: Path, who: str, files: str, maker: str) -> dict[str, float]:
    """`maker` is a Python that has the libraries to make the files."""
    make = [maker, "-m", "benchmarks.workloads.documents", str(given := folder / "given"), files]
    expected = Counter(subprocess.run(make, check=True, stdout=subprocess.PIPE, text=True).stdout.split())
    began = time.perf_counter()
    texts = {"squad": with_squad, "markitdown": with_markitdown}[who](given)
    seconds = time.perf_counter() - began
    changed = (expected - Counter(_NUMBER.findall("\n".join(texts)))).total()
    if 2 * changed > expected.total():
        sys.exit("most of the files were not read")
    return {"seconds": seconds, "changed": changed}


if __name__ == "__main__":
    folder, _, *arguments = sys.argv[1:]
    print(json.dumps(main(Path(folder), *arguments)))
