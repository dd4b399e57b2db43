"""The coding CLIs that a contract may name, and how each is started."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from squad_core.backends.coding_cli import decoders
from squad_core.backends.coding_cli.stream import Stream

AdapterName = Literal["codex", "pi", "cursor", "antigravity", "claude-code"]
_RESUMING = frozenset(
    {"resume", "continue", "last", "fork", "fork-session", "session", "session-id", "conversation"}
    | {"from-pr", "teleport", "resume-session-at"}
)


class Adapter(NamedTuple):
    start: str
    """The program and the flags that a candidate's own come after, and may override."""
    end: str
    """The flags that come last, before the prompt."""
    decoder: type[Stream]
    resuming_letters: str = "cr"
    may_fail_without_result: bool = False

    def command(self, model: str, timeout_s: float, arguments: Sequence[str], prompt: str) -> list[str]:
        start = self.start.format(timeout_s=f"{timeout_s:.0f}").split()
        return [*start, *(["--model", model] if model else []), *arguments, *self.end.split(), prompt]

    def resumes(self, argument: str) -> bool:
        """Whether it would continue a conversation: as a flag, a subcommand, or a letter among letters."""
        letter = re.match("-[pf]*(.)", argument)
        return argument.partition("=")[0].lstrip("-") in _RESUMING or bool(
            letter and letter[1] in self.resuming_letters
        )


_STREAM = "--output-format stream-json"
ADAPTERS: dict[AdapterName, Adapter] = {
    # Its -c sets a value of the configuration.
    "codex": Adapter(
        "codex exec", "--json --ephemeral -s workspace-write", decoders.Codex, resuming_letters=""
    ),
    "pi": Adapter("pi", "--mode json --no-session", decoders.Pi),
    "cursor": Adapter(
        "cursor-agent --trust --force", f"-p {_STREAM}", decoders.Cursor, may_fail_without_result=True
    ),
    # Left alone, it gives up after five minutes.
    "antigravity": Adapter(
        "agy --mode accept-edits --print-timeout {timeout_s}s", f"{_STREAM} -p", decoders.Antigravity
    ),
    "claude-code": Adapter(
        "claude --permission-mode acceptEdits",
        f"-p {_STREAM} --verbose --no-session-persistence",
        decoders.ClaudeCode,
    ),
}
