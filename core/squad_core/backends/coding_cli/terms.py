"""What AGENT-EXECUTION.md may say. The published JSON schema is made from these."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from squad_core.backends.coding_cli.adapters import ADAPTERS, AdapterName
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from squad_core.model.roles import ExecRole

FILE = "AGENT-EXECUTION.md"


def _glob(text: str) -> str:
    # An unset variable in a Makefile must not come to mean every path.
    if not text.strip() or text.startswith(("/", "~", "!")) or ".." in PurePosixPath(text).parts:
        raise ValueError(f"{text!r} is not a glob inside the repository; write one such as src/**")
    return text.strip()


Glob = Annotated[str, AfterValidator(_glob)]
_Argument = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Candidate(Contract):
    """A coding CLI that may be given a unit of work."""

    adapter: AdapterName
    model: _Argument = Field(default="", description="As the CLI names it. Left out, the CLI chooses.")
    timeout_s: float = Field(default=900, gt=0, strict=True, description="The longest that one try may take.")
    args: tuple[_Argument, ...] = Field(default=(), description="More flags. None may resume a conversation.")

    @field_validator("model", "args")
    @classmethod
    def _starts_afresh(cls, value: str | tuple[str, ...], info: ValidationInfo) -> str | tuple[str, ...]:
        if isinstance(value, str):
            if value.startswith("-"):
                raise ValueError("a model's name does not start with a hyphen; put flags in args")
        elif "--" in value:
            raise ValueError("'--' would turn the adapter's own flags into a prompt; remove it")
        elif (adapter := ADAPTERS.get(info.data.get("adapter", ""))) and (
            found := next(filter(adapter.resumes, value), None)
        ):
            raise ValueError(
                f"{found!r} would resume a conversation, and each try starts a new one; remove it"
            )
        return value

    @property
    def name(self) -> str:
        return f"{self.adapter} ({self.model})" if self.model else self.adapter


class Roles(Contract):
    """Each role's candidates, in the order that they are tried."""

    implementation: tuple[Candidate, ...] = ()
    repair: tuple[Candidate, ...] = ()
    test: tuple[Candidate, ...] = ()
    review: tuple[Candidate, ...] = ()


class Terms(Contract):
    """The toml block of AGENT-EXECUTION.md."""

    fallback_to_host: Literal["never"]
    roles: Roles
    emergency: Candidate | None = Field(default=None, description="One last try, after all of a role's own.")
    exempt: tuple[Glob, ...] = Field(default=(), description="Paths that may be committed unsigned.")
    verify: _Argument = Field(default="", description="A shell command that must exit 0 after a change.")

    @field_validator("roles")
    @classmethod
    def _names_a_candidate(cls, roles: Roles) -> Roles:
        if roles == Roles():
            raise ValueError('no role has a candidate; add [[roles.implementation]] with adapter = "pi"')
        return roles

    @property
    def by_role(self) -> dict[ExecRole, tuple[Candidate, ...]]:
        return {ExecRole(role): candidates for role, candidates in self.roles}

    def candidates(self, role: ExecRole) -> tuple[Candidate, ...]:
        if not (found := self.by_role[role]):
            raise InvalidInput(f"{FILE} has no candidate for the role {role}. Add [[roles.{role}]] to it.")
        return found
