"""The `worker` command."""

import time
from typing import Annotated

import typer

from squad_core.model.errors import InvalidInput
from squad_tui.cli.parsing import session_of


async def worker(
    ctx: typer.Context,
    task_queue: Annotated[
        str, typer.Option(metavar="NAME", help="The queue to serve; that of config.toml by default.")
    ] = "",
    slots: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="How many steps run at once.")
    ] = 8,
) -> None:
    """Do steps for other machines, through a Temporal server."""
    session = session_of(ctx)
    if session.as_json:
        raise InvalidInput("A worker has no JSON form. Leave out --json.")
    await session.squad.work(
        task_queue, slots, lambda text: session.out.line(f"{time.strftime('%X')} {text}")
    )
