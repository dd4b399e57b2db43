"""Reads workspace.json, which says how much of a run's journal its other files show."""

import os

from pydantic_core import from_json

from squad_core.model.reasons import restored
from squad_core.model.reports import RunSummary
from squad_core.storage.journal import JOURNAL

SUMMARY = "workspace.json"


def read_summary(run_path: str) -> RunSummary | None:
    try:
        with open(f"{run_path}/{SUMMARY}", "rb", buffering=0) as file:
            return RunSummary.model_validate(restored(from_json(file.read()), "reason"))
    except (OSError, ValueError):
        return None


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return -1


def is_current(run_path: str, summary: RunSummary) -> bool:
    return summary.journal_bytes == size_of(f"{run_path}/{JOURNAL}")
