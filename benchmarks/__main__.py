"""The command line of the benchmarks."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.areas import AREAS
from benchmarks.cases import Area
from benchmarks.environments import ROOT
from benchmarks.measuring import Gap, measure
from benchmarks.report import report


def main() -> int:
    known = list(dict.fromkeys(each for area in AREAS for each in (area.name, *(c.name for c in area.cases))))
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure agent-squad and its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"areas or cases: {', '.join(known)}")
    parser.add_argument("--no-peers", action="store_true", help="install and measure no peer")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="measurements a median (3)")
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if name not in known]:
        parser.error(f"there is no area or case {unknown[0]!r}. Known: {', '.join(known)}.")
    if asked.rounds < 1:
        parser.error("--rounds must be 1 or more.")

    areas = _chosen(asked.names or known)
    columns = [column for area in areas for case in area.cases for column in case.columns.values()]
    probes = list(dict.fromkeys(probe for column in columns for probe in column))
    # In the checkout, since the system's temporary folder may be in memory, where a sync is free.
    # Deleted only at the end: creating files is slower just after a mass delete.
    with tempfile.TemporaryDirectory(prefix=".bench-", suffix="_cache", dir=ROOT) as scratch:
        results = measure(probes, asked.rounds, Path(scratch), peers=not asked.no_peers)
        command = shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]])
        print(report(areas, results, command, asked.rounds, Path(scratch)), flush=True)
    return 1 if Gap.FAILED in results.gaps.values() else 0


def _chosen(names: Sequence[str]) -> list[Area]:
    areas = [
        replace(area, cases=[case for case in area.cases if area.name in names or case.name in names])
        for area in AREAS
    ]
    return [area for area in areas if area.cases]


if __name__ == "__main__":
    sys.exit(main())
