"""What the built-in agent sends to a model and how long its tools take, beside pi, Codex and git."""

from benchmarks.cases import OURS, Area, AtMost, Case, Probe, Within
from benchmarks.environments import CODEX, PI

_SHELL = {
    column: [Probe("benchmarks.workloads.on_shell_calls", (name,), peer, program="bwrap")]
    for column, name, peer in ((OURS, "squad", None), ("pi", "pi", PI), ("Codex", "codex", CODEX))
}


def _probes(*arguments: str) -> list[Probe]:
    return [Probe("benchmarks.workloads.on_requests", arguments)]


REQUESTS = Area(
    "requests",
    "The built-in agent's requests and calls",
    [
        Case(
            "first-request",
            "First request of a step with a shell",
            "first_kb",
            " KB",
            Within(1, "pi"),
            _SHELL,
        ),
        Case(
            "chat-turn",
            "First request of a chat turn",
            "kb",
            " KB",
            AtMost(1.5),
            {OURS: _probes("chat", "2")},
        ),
        Case(
            "prefix",
            "Input that a prefix cache cannot serve, four roles of ten calls",
            "uncached",
            "%",
            AtMost(15),
            {OURS: _probes("report", "10")},
        ),
        Case(
            "billed", "Input billed for 60 calls, with a cache", "billed_kb", " KB", Within(1, "pi"), _SHELL
        ),
        Case("shell-call", "Time added to a shell call", "call_ms", " ms", Within(0.5, "Codex"), _SHELL),
        Case(
            "reads",
            "Eight reads of 1 s in one reply",
            "ms",
            " ms",
            AtMost(1300),
            {OURS: _probes("reads", "8")},
        ),
        Case(
            "search",
            "`search_files` in 30,000 files",
            "ms",
            " ms",
            Within(1.5, "git grep"),
            {OURS: _probes("search", "30000"), "git grep": _probes("grep", "30000")},
        ),
        Case(
            "search-classes",
            "The same, for a pattern with no plain text",
            "ms",
            " ms",
            Within(1.5, "git grep"),
            {OURS: _probes("search-classes", "30000"), "git grep": _probes("grep-classes", "30000")},
        ),
        Case(
            "steer",
            "Steering with `--now`, to the next request",
            "ms",
            " ms",
            AtMost(200),
            {OURS: _probes("steer", "5")},
        ),
    ],
)
