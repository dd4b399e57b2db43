"""The two Bearer tokens: where they come from, and whose a request's is."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from squad_core.model.errors import InvalidInput
from squad_core.model.gates import Actor
from squad_core.workspace import disk
from squad_core.workspace.config import TOKENS
from squad_core.workspace.location import require_writable
from squad_core.workspace.userfiles import read_text, shown


@dataclass(frozen=True)
class Token:
    value: bytes = field(repr=False)
    source: str
    """The variable or file that holds it, which may be shown."""


@dataclass(frozen=True)
class Tokens:
    operator: Token
    agent: Token

    @classmethod
    def load(cls, data: Path) -> "Tokens":
        require_writable(data)
        operator, agent = (_token(variable, data / name) for name, variable in TOKENS.items())
        if operator.value == agent.value:
            raise InvalidInput(
                f"{operator.source} and {agent.source} hold the same token, so any agent could approve."
                " Change one of them."
            )
        return cls(operator, agent)

    def holder(self, authorization: str) -> Actor | None:
        scheme, _, given = authorization.partition(" ")
        presented = given.strip().encode() if scheme.lower() == "bearer" else b""
        operator = hmac.compare_digest(presented, self.operator.value)
        agent = hmac.compare_digest(presented, self.agent.value)
        return Actor.HUMAN if operator else Actor.AGENT if agent else None


def _token(variable: str, file: Path) -> Token:
    text, source = os.environ.get(variable, "").strip(), f"${variable}"
    if not text:
        disk.create_once(str(file), f"{secrets.token_hex(32)}\n".encode())
        text, source = read_text(file).strip(), shown(file)
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
    if not re.fullmatch("[!-~]+", text):
        raise InvalidInput(f"{source} must hold one word of ASCII. Remove it to have a token made.")
    return Token(text.encode(), source)
