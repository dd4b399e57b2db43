"""The `runs` commands that change a run."""

from functools import partial
from typing import Annotated

import typer

from squad_tui.cli.driving import deliver, drive
from squad_tui.cli.gates import answer_for
from squad_tui.cli.parsing import RunId, session_of
from squad_tui.cli.session import Code

Text = Annotated[str, typer.Argument(metavar="TEXT", help="Put -- before text that starts with a dash.")]


async def respond(
    ctx: typer.Context,
    run: RunId,
    request: Annotated[str, typer.Option(metavar="ID", help="The gate, if several are open.")] = "",
    choice: Annotated[str, typer.Option(metavar="C", help="One of the gate's choices.")] = "",
    answer: Annotated[
        str, typer.Option(metavar="TEXT", help="An answer, a note, or an edit's JSON or @FILE.")
    ] = "",
) -> Code:
    """Decide a gate, then drive the run until it waits or ends."""
    session = session_of(ctx)
    return await drive(
        session,
        run,
        partial(session.squad.respond, gate=request, choice=choice, answer=answer_for(choice, answer)),
    )


async def resume(ctx: typer.Context, run: RunId) -> Code:
    """Go on with a paused run, or one whose process died."""
    session = session_of(ctx)
    return await drive(session, run, session.squad.resume)


async def retry(ctx: typer.Context, run: RunId) -> Code:
    """Go on with a failed or cancelled run from where it stopped."""
    session = session_of(ctx)
    return await drive(session, run, session.squad.retry)


async def steer(ctx: typer.Context, run: RunId, text: Text) -> Code:
    """Give guidance to every step that starts from now on."""
    session = session_of(ctx)
    return await deliver(session, run, partial(session.squad.steer, text=text), "The steering is recorded.")


async def mail(
    ctx: typer.Context,
    run: RunId,
    text: Text,
    to: Annotated[str, typer.Option(metavar="ROLE", help="The role that gets it.")],
) -> Code:
    """Post a message to a role's later steps."""
    session = session_of(ctx)
    return await deliver(session, run, partial(session.squad.mail, to=to, text=text), "The mail is posted.")


async def say(ctx: typer.Context, run: RunId, text: Text) -> Code:
    """Speak in a group chat."""
    session = session_of(ctx)
    return await deliver(session, run, partial(session.squad.speak, text=text), "The message is in the chat.")


async def pause(
    ctx: typer.Context,
    run: RunId,
    now: Annotated[bool, typer.Option("--now", help="Cut off the running steps too.")] = False,
) -> Code:
    """Start no more steps."""
    session = session_of(ctx)
    return await deliver(session, run, partial(session.squad.pause, now=now), "The pause is recorded.")


async def cancel(ctx: typer.Context, run: RunId) -> Code:
    """End a run, and keep what it has done."""
    session = session_of(ctx)
    return await deliver(session, run, session.squad.cancel, "The run is cancelled.")


def remove(ctx: typer.Context, run: RunId) -> None:
    """Delete a run and its files."""
    session = session_of(ctx)
    run_id = session.squad.resolve(run)
    session.squad.remove(run_id)
    session.removed("run", run_id)
