"""The `runs` commands with which an outside worker takes a card of a task board."""

import os
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from squad_core.api.operator_input import read_output
from squad_core.model.boards import Lease
from squad_core.model.errors import InvalidInput
from squad_tui.cli.driving import deliver
from squad_tui.cli.parsing import RunId, session_of
from squad_tui.cli.session import Code, Session

Token = Annotated[str, typer.Option(metavar="T", help="The token that claim printed.")]


async def claim(
    ctx: typer.Context,
    run: RunId,
    worker: Annotated[str, typer.Option(metavar="NAME", help="Who claims it; this host by default.")] = "",
    step: Annotated[str, typer.Option(metavar="ID", help="Only this card.")] = "",
    role: Annotated[str, typer.Option(metavar="KEY", help="Only a card of this role.")] = "",
) -> None:
    """Lease a card of a task board, as an outside worker."""
    session = session_of(ctx)
    lease = await session.squad.claim(run, worker or os.uname().nodename, step=step, role=role)
    _show_lease(session, run, lease)


async def heartbeat(ctx: typer.Context, run: RunId, token: Token) -> None:
    """Keep a lease alive."""
    session = session_of(ctx)
    _show_lease(session, run, await session.squad.heartbeat(run, token))


async def complete(
    ctx: typer.Context,
    run: RunId,
    token: Token,
    output: Annotated[str | None, typer.Option(metavar="TEXT", help="The card's result.")] = None,
    file: Annotated[Path | None, typer.Option(metavar="PATH", help="A text file with the result.")] = None,
) -> Code:
    """Hand in the result of a leased card."""
    session = session_of(ctx)
    if (output is None) == (file is None):
        raise InvalidInput("Give the result with either --output TEXT or --file PATH.")
    order = partial(session.squad.complete, token=token, output=read_output(file, output))
    return await deliver(session, run, order, "The card is handed in.")


def _show_lease(session: Session, run: str, lease: Lease) -> None:
    result = session.squad.inspect(run)
    folder = next(f"{result.folder}/{step.folder}" for step in result.steps if step.id == lease.step)
    if session.as_json:
        session.out.json(lease.model_dump(mode="json") | {"folder": folder})
        return
    session.out.field("Card", lease.step, 0)
    session.out.field("Brief", f"{folder}/TASK.md", 0)
    session.out.field("Token", lease.token, 0)
    session.out.field("Expires", time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(lease.expires)), 0)
