"""What every request passes first: its token, then the limits on its body."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from squad_core.config.location import require_writable
from squad_core.config.settings_file import TOKENS
from squad_core.files import disk
from squad_core.files.user_files import read_text, shown
from squad_core.model import limits
from squad_core.model.errors import Forbidden, InvalidInput, SquadError
from squad_core.model.gates import Actor
from squad_core.server.problems import TooLarge, Unauthorized, Unreadable, refusal

CARD = "/.well-known/agent-card.json"
_PUBLIC = frozenset({"/v1/health", "/openapi.json", CARD})
_OPEN_TO_AGENTS = re.compile(r"/a2a(/.*)?|/v1/runs/[^/]+/(mail|board(/[a-z]+)?)")
"""A route that is not named here is the operator's."""
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NO_BRACKETS = bytes(set(range(256)) - _STEPS.keys())


@dataclass(frozen=True)
class Token:
    value: bytes = field(repr=False)
    source: str
    """The variable or file that holds it, which may be shown."""


@dataclass(frozen=True)
class AccessTokens:
    """The two tokens that the server accepts: the operator's and the agents'."""

    operator: Token
    agent: Token

    @classmethod
    def load(cls, data: Path) -> "AccessTokens":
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


class AuthMiddleware:
    """Admits a request by its token, and refuses a body past the limits."""

    def __init__(self, app: ASGIApp, tokens: AccessTokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _PUBLIC:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            request.state.actor = self._admit(scope["path"], request.headers)
            unread = [await _read(request)]
        except SquadError as error:
            await refusal(error)(scope, receive, send)
            return
        except ClientDisconnect:
            return

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        await self._app(scope, replay, send)

    def _admit(self, path: str, headers: Headers) -> Actor:
        actor = self._tokens.holder(headers.get("authorization", ""))
        if actor is None:
            raise Unauthorized("Send the header `Authorization: Bearer TOKEN`, with a token of this server.")
        if actor is not Actor.HUMAN and not _OPEN_TO_AGENTS.fullmatch(path):
            raise Forbidden(
                "The agent token reaches only A2A, mail and the board. This needs the operator's."
            )
        return actor


async def _read(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    body, nesting = bytearray(), Nesting()
    async for piece in request.stream():
        _check_size(len(body) + len(piece))
        if nesting.deepest_in(piece) > limits.JSON_DEPTH:
            raise Unreadable(f"The body nests JSON deeper than the limit of {limits.JSON_DEPTH}.")
        body += piece
    return bytes(body)


def _check_size(size: int) -> None:
    if size > limits.DEFINITION_BYTES:
        raise TooLarge(f"The body is over the limit of {limits.DEFINITION_BYTES // limits.MB} MB. Send less.")


class Nesting:
    """Follows the depth of JSON that arrives in pieces, which a parser could tell only at the end."""

    def __init__(self) -> None:
        self._depth = 0
        self._in_string = 0
        self._escape = b""

    def deepest_in(self, piece: bytes) -> int:
        plain = (self._escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if plain.endswith(b"\\") else b""
        parts = plain.split(b'"')
        brackets = b"".join(parts[self._in_string :: 2]).translate(None, _NO_BRACKETS)
        self._in_string ^= (len(parts) - 1) % 2
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=self._depth))
        self._depth = depths[-1]
        return max(depths)
