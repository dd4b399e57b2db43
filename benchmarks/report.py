"""Results as Markdown."""

import os
import platform
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.cases import Area, Case
from benchmarks.measuring import Results


def report(areas: Sequence[Area], results: Results, command: str, rounds: int, scratch: Path) -> str:
    facts = [f"- Command: `{command}`", f"- Rounds: {rounds}", f"- Machine: {_machine(scratch)}"]
    if results.versions:
        facts.append("- Peers: " + ", ".join(map(" ".join, results.versions.items())))
    return "\n\n".join(["\n".join(facts), *(_table(area, results) for area in areas)])


def _table(area: Area, results: Results) -> str:
    columns = list(dict.fromkeys(column for case in area.cases for column in case.columns))
    header = ["Case", *columns, "Target", "Ratio", "Result"]
    rows = [header, ["---"] * len(header), *(_row(case, columns, results) for case in area.cases)]
    return "\n".join([f"### {area.title}", "", *(f"| {' | '.join(row)} |" for row in rows)])


def _row(case: Case, columns: Iterable[str], results: Results) -> list[str]:
    medians: dict[str, float] = {}
    cells = dict.fromkeys(columns, "")
    for column, probes in case.columns.items():
        if gaps := [results.gaps[probe] for probe in probes if probe in results.gaps]:
            cells[column] = gaps[0]
            continue
        median, setting = min((results.median(probe, case.figure), probe.setting) for probe in probes)
        medians[column] = median
        digits = 0 if median >= 10 else 2
        cells[column] = f"{median:,.{digits}f}{case.unit}" + (f" ({setting})" if setting else "")
    verdict = case.target.judge(medians)
    outcome = [verdict.ratio, "met" if verdict.met else "**missed**"] if verdict else ["", "not judged"]
    return [f"{case.title} (`{case.name}`)", *cells.values(), case.target.describe(case.unit), *outcome]


def _machine(scratch: Path) -> str:
    # Only GNU df has this option.
    listed = subprocess.run(["df", "--output=fstype", scratch], capture_output=True, text=True).stdout.split()
    return (
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()},"
        f" Python {platform.python_version()}, {listed[-1] if listed else 'unknown'} file system"
    )
