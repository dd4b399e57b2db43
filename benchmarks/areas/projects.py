"""What a run on a large repository waits for and keeps, beside git's own worktrees."""

from benchmarks.cases import OURS, Area, AtMost, Case, Probe, Within

_MODULE = "benchmarks.workloads.on_projects"
_LATER = {OURS: [Probe(_MODULE, ("later", "30000"))], "git worktree": [Probe(_MODULE, ("worktree", "30000"))]}

PROJECTS = Area(
    "projects",
    "Projects",
    [
        Case(
            "writers",
            "Three writing steps of 10 s, over one",
            "times",
            "×",
            AtMost(1.15),
            {OURS: [Probe(_MODULE, ("writers", "10"))]},
        ),
        Case(
            "later-run",
            "A later run on 30,000 files: time added before the first request",
            "ms",
            " ms",
            Within(0.5, "git worktree"),
            _LATER,
        ),
        Case("kept-disk", "Disk that an ended run keeps, on that project", "mb", " MB", AtMost(1), _LATER),
    ],
)
