"""AGENT-EXECUTION.md: what it may say, and how it is read. The published JSON schema is made from these classes."""

import os
import tomllib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from markdown_it import MarkdownIt
from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from squad_core.backends.coding_cli.adapters import ADAPTERS, AdapterName
from squad_core.files.user_files import check_size, decode_text, read_bytes, shown
from squad_core.locales import join, phrase
from squad_core.model.contract import Contract, parse
from squad_core.model.errors import InvalidInput
from squad_core.model.limits import MB
from squad_core.model.roles import ExecRole

FILE = "AGENT-EXECUTION.md"


def _glob(text: str) -> str:
    # An unset variable in a Makefile must not come to mean every path.
    if not text.strip() or text.startswith(("/", "~", "!")) or ".." in PurePosixPath(text).parts:
        raise ValueError(
            phrase("{text!r} is not a glob inside the repository; write one such as src/**", text=text)
        )
    return text.strip()


Glob = Annotated[str, AfterValidator(_glob)]
_Argument = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Candidate(Contract):
    """A coding CLI that may be given a unit of work."""

    adapter: AdapterName
    model: _Argument = Field(
        default="", description=phrase("As the CLI names it. Left out, the CLI chooses.")
    )
    timeout_s: float = Field(
        default=900, gt=0, strict=True, description=phrase("The longest that one try may take.")
    )
    args: tuple[_Argument, ...] = Field(
        default=(), description=phrase("More flags. None may resume a conversation.")
    )

    @field_validator("model", "args")
    @classmethod
    def _starts_afresh(cls, value: str | tuple[str, ...], info: ValidationInfo) -> str | tuple[str, ...]:
        if isinstance(value, str):
            if value.startswith("-"):
                raise ValueError(phrase("a model's name does not start with a hyphen; put flags in args"))
        elif "--" in value:
            raise ValueError(phrase("'--' would turn the adapter's own flags into a prompt; remove it"))
        elif (adapter := ADAPTERS.get(info.data.get("adapter", ""))) and (
            found := next(filter(adapter.resumes, value), None)
        ):
            raise ValueError(
                phrase(
                    "{found!r} would resume a conversation, and each try starts a new one; remove it",
                    found=found,
                )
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


class ExecutionContract(Contract):
    """The toml block of AGENT-EXECUTION.md."""

    fallback_to_host: Literal["never"]
    roles: Roles
    emergency: Candidate | None = Field(
        default=None, description=phrase("One last try, after all of a role's own.")
    )
    exempt: tuple[Glob, ...] = Field(default=(), description=phrase("Paths that may be committed unsigned."))
    verify: _Argument = Field(
        default="", description=phrase("A shell command that must exit 0 after a change.")
    )

    @field_validator("roles")
    @classmethod
    def _names_a_candidate(cls, roles: Roles) -> Roles:
        if roles == Roles():
            raise ValueError(
                phrase('no role has a candidate; add [[roles.implementation]] with adapter = "pi"')
            )
        return roles

    @property
    def by_role(self) -> dict[ExecRole, tuple[Candidate, ...]]:
        return {ExecRole(role): candidates for role, candidates in self.roles}

    def candidates(self, role: ExecRole) -> tuple[Candidate, ...]:
        if not (found := self.by_role[role]):
            raise InvalidInput(
                phrase(
                    "{file} has no candidate for the role {role}. Add [[roles.{role}]] to it.",
                    file=FILE,
                    role=role,
                )
            )
        return found


LIMIT = MB
_BLOCK_LINES = 500
_LEAST = 'fallback_to_host = "never"\n[[roles.implementation]]\nadapter = "pi"'


def contract_at(root: Path) -> ExecutionContract:
    if not os.path.lexists(path := root / FILE):
        if near := [name for name in os.listdir(root) if name.casefold().startswith(FILE.casefold())]:
            raise InvalidInput(
                phrase(
                    "{root} has {near}, but no {file}. Rename it.",
                    root=shown(root),
                    near=shown(near[0]),
                    file=FILE,
                )
            )
        raise InvalidInput(
            phrase(
                "{root} has no {file}. Write one with at least:\n```toml\n{least}\n```",
                root=shown(root),
                file=FILE,
                least=_LEAST,
            )
        )
    return contract_in(read_bytes(path, LIMIT, shown(path)), shown(path))


def contract_in(data: bytes, where: str) -> ExecutionContract:
    check_size(len(data), LIMIT, where)
    fence, block = _block(decode_text(data, where), where)
    try:
        # With blank lines for the prose, the parser counts lines as the file does.
        return parse(ExecutionContract, tomllib.loads("\n" * fence + block), where)
    except tomllib.TOMLDecodeError as error:
        last = fence + len(block.splitlines())
        cause = str(error).replace("end of document", f"the block's end, line {last}")
        raise InvalidInput(
            phrase("{where} is not valid TOML: {cause}. Mend it there.", where=where, cause=cause)
        ) from error
    except RecursionError as error:
        raise InvalidInput(
            phrase(
                "{where}, line {fence}: its values nest too deeply. Flatten them.", where=where, fence=fence
            )
        ) from error
    except InvalidInput as error:
        lines = block.split("\n")
        found = sorted(
            (fence + _line_of(path.split("."), lines), path, _hinted(path, cause))
            for path, cause in error.problems.items()
        )
        listed = join(
            "\n",
            (
                phrase(
                    "{where}, line {line}: {path}: {cause}", where=where, line=line, path=path, cause=cause
                )
                for line, path, cause in found
            ),
        )
        raise InvalidInput(listed or str(error), error.problems) from error


def _block(text: str, where: str) -> tuple[int, str]:
    """The line of the opening fence, and what it holds."""
    blocks = [
        (token.map[0] + 1, token.content)
        for token in MarkdownIt().disable("inline").parse(text)
        if token.type == "fence" and token.map and token.info.casefold().split()[:1] == ["toml"]
    ]
    if not blocks:
        raise InvalidInput(
            phrase(
                "{where} has no toml block. Put its settings between lines of ```toml and ```.", where=where
            )
        )
    if len(blocks) > 1:
        raise InvalidInput(
            phrase(
                "{where}, line {line}: a second toml block, after that of line {first}. Keep one.",
                where=where,
                line=blocks[1][0],
                first=blocks[0][0],
            )
        )
    if blocks[0][1].count("\n") > _BLOCK_LINES:
        raise InvalidInput(
            phrase(
                "{where}, line {line}: the block has over {block_lines} lines. Shorten it.",
                where=where,
                line=blocks[0][0],
                block_lines=_BLOCK_LINES,
            )
        )
    return blocks[0]


def _hinted(path: str, cause: str) -> str:
    """Names the slips that TOML invites."""
    table, _, name = path.rpartition(".")
    if table and name in ExecutionContract.model_fields:
        return phrase("it belongs to the table above it here. Move it before the first [table].")
    if table == "roles" and cause.startswith("should"):
        return phrase("{cause} Each candidate starts with [[{path}]].", cause=cause, path=path)
    return cause


def _line_of(path: list[str], lines: list[str]) -> int:
    """Where the value is set, or else the nearest table around it. Zero if there is none."""

    def depth(count: int) -> int:
        """How much of the path exists once the statement at this line has ended."""
        for end in range(count, len(lines) + 1):
            with suppress(tomllib.TOMLDecodeError):
                return _depth(tomllib.loads("\n".join(lines[:end])), path)
        return 0

    return bisect_left(range(len(lines)), depth(len(lines)), key=depth)


def _depth(value: object, path: list[str]) -> int:
    if isinstance(value, list):
        value = {str(number): item for number, item in enumerate(value)}
    return (
        1 + _depth(value[path[0]], path[1:]) if path and isinstance(value, dict) and path[0] in value else 0
    )
