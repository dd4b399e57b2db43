"""Roles: who does a step, on which backend and with which rights."""

from typing import Self

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveInt, model_validator

from squad_core.model.contract import Contract, Key, Word
from squad_core.model.text import Words
from squad_core.model.usage import Usage

NATIVE = "agent-native"
EXTERNAL = "external"


class Mode(Word):
    INTERACTIVE = "interactive"
    AUTO = "auto"
    DISABLED = "disabled"


class ToolProfile(Word):
    READ = "read"
    WRITE = "write"


class Shell(Word):
    """In rising order of rights."""

    DENY = "deny"
    ASK = "ask"
    ALLOW = "allow"


class Source(Word):
    REGISTERED = "registered"
    DERIVED = "derived"
    MINIMAL = "minimal"


class Reply(Contract):
    """One turn of the `scripted` backend. A file's value is its text, or JSON to write."""

    output: str = ""
    delay_s: NonNegativeFloat = 0
    files: dict[str, JsonValue] = Field(default_factory=dict)
    usage: Usage | None = None
    error: str = ""
    transient: bool = False
    when: str = ""
    """Plays in this turn only if the brief has this text; otherwise `otherwise` plays."""
    otherwise: "Reply | None" = None


class Role(Contract):
    key: Key
    name: str = ""
    description: str = ""
    instructions: str = ""
    backend: str = NATIVE
    model: str = ""
    tool_profile: ToolProfile = ToolProfile.WRITE
    bash_permission: Shell = Shell.DENY
    skills: Words = ()
    keywords: Words = ()
    hitl_mode: Mode | None = None
    max_concurrent_tasks: PositiveInt | None = None
    base_role: str = ""
    source: Source = Source.REGISTERED
    command: tuple[str, ...] = ()
    replies: tuple[Reply, ...] = ()

    @model_validator(mode="after")
    def _has_what_its_backend_needs(self) -> Self:
        if self.backend == "command" and not self.command:
            raise ValueError('the command backend needs "command", such as ["python3", "/path/agent.py"]')
        return self

    @property
    def names_backend(self) -> bool:
        return "backend" in self.model_fields_set

    @property
    def asks_for_itself(self) -> bool:
        """Whether the engine sees each command. Other backends need permission before they start."""
        return self.backend == NATIVE

    def within_rights_of(self, base: "Role") -> bool:
        return list(Shell).index(self.bash_permission) <= list(Shell).index(base.bash_permission) and (
            self.tool_profile is ToolProfile.READ or base.tool_profile is ToolProfile.WRITE
        )
