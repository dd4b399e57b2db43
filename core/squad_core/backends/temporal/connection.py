"""The connection to the Temporal server, which waits out a server that cannot be reached."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import ActivityExecutionDescription, Client
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from squad_core.locales import phrase
from squad_core.model.errors import SquadError, cause_of
from squad_core.model.settings import Temporal

T = TypeVar("T")
_PASSING = frozenset(
    {
        RPCStatusCode.ABORTED,
        RPCStatusCode.CANCELLED,
        RPCStatusCode.DEADLINE_EXCEEDED,
        RPCStatusCode.INTERNAL,
        RPCStatusCode.RESOURCE_EXHAUSTED,
        RPCStatusCode.UNAVAILABLE,
        RPCStatusCode.UNKNOWN,
    }
)
_AGAIN_S = 1
_clients: dict[Temporal, Client] = {}


class ServerRefused(SquadError):
    """The server answers, and will not do what it is asked."""


class Connection:
    """Makes requests to the Temporal server, and repeats them while it cannot be reached."""

    def __init__(self, settings: Temporal, say: Callable[[str], None]) -> None:
        self.settings = settings
        self._say = say
        self._down = False

    async def client(self) -> Client:
        """The SDK's client for these settings, which the whole process shares."""
        while self.settings not in _clients:
            try:
                _clients.setdefault(self.settings, await self._connect())
            except ValueError as error:
                raise SquadError(
                    phrase("[temporal] in config.toml cannot be used: {error}. Mend it there.", error=error)
                ) from error
            except (RuntimeError, RPCError) as error:
                await self._wait_or_raise(error)
        return _clients[self.settings]

    async def call(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """Repeats the request until the server answers, so it must be safe to repeat."""
        client = await self.client()
        while True:
            try:
                answer = await request(client)
            except RPCError as error:
                await self._wait_or_raise(error)
                continue
            if self._down:
                self._down = False
                self._say(phrase("The Temporal server answers again."))
            return answer

    async def look(self, activity: str, *, with_input: bool = False) -> ActivityExecutionDescription | None:
        """The activity's description, or None if the server knows no such activity."""

        async def describe(client: Client) -> ActivityExecutionDescription | None:
            try:
                return await client.get_activity_handle(activity).describe(
                    include_input=with_input, include_outcome=True, include_heartbeat_details=True
                )
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    return None
                raise

        return await self.call(describe)

    async def _connect(self) -> Client:
        settings = self.settings
        client = await Client.connect(
            settings.address,
            namespace=settings.namespace,
            api_key=settings.api_key.get_secret_value() if settings.api_key else None,
            tls=_tls(settings),
        )
        # Later, a missing namespace would look just like a missing activity.
        await client.workflow_service.describe_namespace(
            DescribeNamespaceRequest(namespace=settings.namespace)
        )
        return client

    async def _wait_or_raise(self, error: RuntimeError | RPCError) -> None:
        server = phrase("The Temporal server at {address}", address=self.settings.address)
        if isinstance(error, RPCError) and error.status not in _PASSING:
            raise ServerRefused(
                phrase(
                    "{server} refused: {message}. Check namespace and api_key under [temporal] in config.toml,"
                    " and that the server has standalone activities turned on.",
                    server=server,
                    message=error.message.rstrip("."),
                )
            ) from error
        if not self._down:
            self._down = True
            self._say(
                phrase(
                    "{server} cannot be reached; still trying."
                    " Start it (`temporal server start-dev`), or mend [temporal] in config.toml and start again."
                    " The cause: {error}",
                    server=server,
                    error=str(error)[:300],
                )
            )
        await asyncio.sleep(_AGAIN_S)


def _tls(settings: Temporal) -> TLSConfig | bool | None:
    files = (settings.ca_file, settings.cert_file, settings.key_file)
    if settings.tls is False or not any(files):
        return settings.tls
    try:
        authority, certificate, key = (
            Path(each).expanduser().read_bytes() if each else None for each in files
        )
    except OSError as error:
        raise SquadError(
            phrase(
                "{filename} cannot be read: {cause}. Mend its path under [temporal] in config.toml.",
                filename=error.filename,
                cause=cause_of(error),
            )
        ) from error
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)
