"""The `runs` commands that take a run further, or take its result out."""

from pathlib import Path
from typing import Annotated

from squad_core.model.errors import InvalidInput, suggest
from squad_core.model.steps import Check
from squad_tui.cli.blackboard import fields_set
from squad_tui.cli.following import follow
from squad_tui.cli.parsing import RunId, flag
from squad_tui.cli.printer import Printer, Style
from squad_tui.cli.run_commands import Text
from squad_tui.cli.run_report import report
from squad_tui.cli.session import Code, Session
from squad_tui.figures import counted

_DIFF_STYLES = {"+": Style.GOOD, "-": Style.BAD, "@": Style.ACTIVE}


async def fork(
    session: Session,
    run: RunId,
    at: Annotated[int | None, flag("SEQ", "The journal line to start from.")] = None,
    step: Annotated[str, flag("ID", "Start from just before this step.")] = "",
    instruction: Annotated[str, flag("TEXT", "Guidance for the fork.")] = "",
    settings: Annotated[list[str] | None, flag("KEY=VALUE", "Change a field. Repeats.", "--set")] = None,
    task: Annotated[str, flag("TEXT", "A new task for that step.")] = "",
    model: Annotated[str, flag("NAME", "Another model.")] = "",
) -> Code:
    """Start a new run from a moment of this one, reusing its finished work."""
    squad, fields = session.squad, fields_set(settings or ())
    since = squad.clock()
    session.followed = await squad.fork(
        run, at=at, step=step, instruction=instruction, fields=fields, task=task, model=model
    )
    return report(session, await follow(squad, session.followed, session.progress, since))


async def revise(session: Session, run: RunId, text: Text) -> Code:
    """Have a finished run's deliverable revised, and show the difference."""
    session.followed = await session.squad.revise(run, text)
    result = await follow(session.squad, session.followed, session.progress)
    if result.deliverable:
        session.progress.line()
        _print_diff(session.progress, session.squad.difference(result.id) or "The deliverable is unchanged.")
    return report(session, result)


async def fix(
    session: Session,
    run: RunId,
    finding: Annotated[list[int] | None, flag("N", "Its number in the report. Repeats.")] = None,
    instruction: Annotated[str, flag("TEXT", "Guidance for the fix.")] = "",
    role: Annotated[str, flag("KEY", "A registered role that may write.")] = "",
    check: Annotated[list[str] | None, flag("CMD", "A shell command that must exit 0. Repeats.")] = None,
) -> Code:
    """Fix a review's confirmed findings, or those that you name, in a new run that ends with a patch."""
    checks = [Check.shell(each) for each in check or ()]
    session.followed = await session.squad.fix(
        run, finding or (), instruction=instruction, role=role, checks=checks
    )
    return report(session, await follow(session.squad, session.followed, session.progress))


def diff(
    session: Session, run: RunId, step: Annotated[str, flag("ID", "Only this step's changes.")] = ""
) -> None:
    """Show what a run changed in its project, or a revision in the deliverable."""
    squad = session.squad
    if step and step not in (known := [each.id for each in squad.inspect(run).steps]):
        raise InvalidInput(f"The run has no step {step!r}. {suggest(step, known)}")
    project, deliverable = squad.project_diff(run, step), "" if step else squad.difference(run)
    text = project + deliverable or "There are no changes to show."
    session.show({"project": project, "deliverable": deliverable}, lambda: _print_diff(session.out, text))


def export(
    session: Session,
    run: RunId,
    to: Annotated[str, flag("PATH", "The folder; nothing in it is overwritten.")],
) -> None:
    """Copy a run's deliverables into a folder."""
    if not to.strip():
        raise InvalidInput("--to is empty. Name a folder.")
    paths = [str(each) for each in session.squad.export(run, Path(to))]
    _list(session, "exported", paths, f"Exported {counted(len(paths), 'file')}.")


def apply(
    session: Session,
    run: RunId,
    branch: Annotated[str | None, flag("NAME", "Commit to this new branch instead.")] = None,
) -> None:
    """Put a run's changes into your project, whole or not at all."""
    # An unset shell variable must not stand for the work tree.
    if branch is not None and not branch.strip():
        raise InvalidInput("--branch is empty. Name a new branch, or leave the flag out.")
    paths = session.squad.apply(run, branch or "")
    where = f"on the new branch {branch}" if branch else "in the work tree"
    _list(session, "applied", paths, f"Changed {counted(len(paths), 'file')} {where}.")


def _list(session: Session, key: str, paths: list[str], summary: str) -> None:
    if session.as_json:
        session.out.json({key: paths})
        return
    session.out.line(summary)
    for path in paths:
        session.out.line("  ", path)


def _print_diff(out: Printer, text: str) -> None:
    for line in text.removesuffix("\n").split("\n"):
        out.block(line, style=_DIFF_STYLES.get(line[:1], Style.PLAIN))
