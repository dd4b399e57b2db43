"""Runs probes in turn, each in a fresh process, and keeps their figures."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from benchmarks.cases import Probe
from benchmarks.environments import NO_TELEMETRY, ROOT, install

TIMEOUT_S = 300


class Gap(StrEnum):
    """Why a probe has no figure."""

    LEFT_OUT = "left out"
    NOT_INSTALLED = "could not be installed"
    NO_PROGRAM = "needs a program that is not on PATH"
    FAILED = "failed"


@dataclass
class Results:
    samples: dict[Probe, list[dict[str, float]]] = field(default_factory=lambda: defaultdict(list))
    gaps: dict[Probe, Gap] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def median(self, probe: Probe, figure: str) -> float:
        return statistics.median(sample[figure] for sample in self.samples[probe])


def measure(probes: Sequence[Probe], rounds: int, scratch: Path, *, peers: bool) -> Results:
    results = Results()
    for probe in probes:
        if probe.program and not shutil.which(probe.program):
            results.gaps[probe] = Gap.NO_PROGRAM
        if not probe.peer:
            continue
        if not peers:
            results.gaps[probe] = Gap.LEFT_OUT
        elif version := install(probe.peer):
            results.versions[probe.peer.package] = version
        else:
            results.gaps[probe] = Gap.NOT_INSTALLED
    for number in range(1, rounds + 1):
        # Every other round runs backwards, so that no contestant always follows the same one.
        for probe in probes if number % 2 else reversed(probes):
            if probe in results.gaps:
                continue
            print(f"Round {number} of {rounds}:", probe.module, *probe.arguments, file=sys.stderr)
            try:
                results.samples[probe].append(_run(probe, number, scratch))
            except (subprocess.SubprocessError, ValueError) as error:
                print(error, file=sys.stderr)
                results.gaps[probe] = Gap.FAILED
    return results


def _run(probe: Probe, round_number: int, scratch: Path) -> dict[str, float]:
    python = probe.peer.python if probe.peer else sys.executable
    command = [python, "-m", probe.module, tempfile.mkdtemp(dir=scratch), str(round_number), *probe.arguments]
    # Otherwise this probe's syncs would wait for what the last one left unwritten.
    os.sync()
    # The peers are installed with their bytecode, so the checkout may keep its own.
    variables = os.environ | NO_TELEMETRY | {"PYTHONDONTWRITEBYTECODE": ""}
    printed = subprocess.check_output(
        command, cwd=ROOT, env=variables, stdin=subprocess.DEVNULL, timeout=TIMEOUT_S
    )
    figures: dict[str, float] = json.loads(printed.rstrip().rpartition(b"\n")[2])
    return figures
