"""The commands that serve until they are stopped: `serve` (HTTP and A2A) and `worker` (Temporal)."""

import asyncio
import logging
import socket
import time
from ipaddress import ip_address
from typing import TYPE_CHECKING, Annotated

import typer

from squad_core import extras
from squad_core.locales import phrase, tr
from squad_core.model.errors import InvalidInput
from squad_tui.cli.driving import on_signals
from squad_tui.cli.parsing import flag
from squad_tui.cli.session import Session

if TYPE_CHECKING:
    from squad_core.server.auth import AccessTokens


def serve(
    session: Session,
    addr: Annotated[str, flag("[HOST]:PORT", "Where to listen; on loopback if no host is named.")] = ":8090",
    planner: Annotated[str, flag("NAME", "The planner of runs that name none.")] = "",
    model: Annotated[str, flag("NAME", "The model of runs that name none.")] = "",
) -> None:
    """Serve the HTTP API and A2A, and resume runs whose process died."""
    from squad_core.server import serving
    from squad_core.server.auth import AccessTokens

    squad = session.squad
    squad.set_defaults({name: value for name, value in {"planner": planner, "model": model}.items() if value})
    session.warn([*squad.roles.list().problems, *squad.blueprints.list().problems])
    logging.basicConfig(format="%(message)s")
    logging.getLogger(serving.__name__).setLevel(logging.INFO)

    async def until_stopped(listener: socket.socket, tokens: AccessTokens) -> None:
        stop = asyncio.Event()
        on_signals(stop.set)
        _announce(session, listener, tokens)
        await serving.serve(squad, tokens, listener, stop)

    with serving.bind(addr) as listener:
        asyncio.run(until_stopped(listener, AccessTokens.load(squad.data)))
    session.err.line(tr("Stopped. Runs that were cut off go on at the next start."))


def _announce(session: Session, listener: socket.socket, tokens: "AccessTokens") -> None:
    host, port, *_ = listener.getsockname()
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    a2a, out = extras.installed("a2a"), session.progress
    out.line(tr("Serving {data} at {url}", data=session.squad.data, url=url))
    out.line(
        tr(
            "The operator's token is in {}, and the agents' in {}",
            tokens.operator.source,
            tokens.agent.source,
        )
    )
    out.line(
        tr("A2A is at {}/a2a", url)
        if a2a
        else tr("A2A is off, for want of its extra. {}", extras.remedy("a2a"))
    )
    if not ip_address(host).is_loopback:
        session.warn([tr("Other machines can reach this address, and it has no TLS. Put a proxy in front.")])
    if session.as_json:
        session.out.json({"url": url, "a2a": a2a})


async def worker(
    session: Session,
    task_queue: Annotated[str, flag("NAME", "The queue to serve; that of config.toml by default.")] = "",
    slots: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="How many steps run at once.")
    ] = 8,
) -> None:
    """Do steps for other machines, through a Temporal server."""
    if session.as_json:
        raise InvalidInput(phrase("A worker has no JSON form. Leave out --json."))
    await session.squad.work(task_queue, slots, lambda text: session.out.line(time.strftime("%X "), text))
