"""The `runs` commands that take a run further, or take its result out."""

import re
from pathlib import Path
from typing import Annotated

import typer
from pydantic import JsonValue

from squad_core.locales import phrase, tr
from squad_core.model.errors import InvalidInput, suggest
from squad_core.model.steps import Check
from squad_tui.cli.blackboard import fields_set
from squad_tui.cli.following import follow
from squad_tui.cli.notices import warn_of_materials
from squad_tui.cli.parsing import RunId, flag
from squad_tui.cli.printer import Printer, Style
from squad_tui.cli.run_commands import Text
from squad_tui.cli.run_report import report
from squad_tui.cli.session import Code, Session
from squad_tui.figures import counted

_DIFF_STYLES = {"+": Style.GOOD, "-": Style.BAD, "@": Style.ACTIVE}
_COMMENT = re.compile(r"(.+?)[:：](?:([0-9]{1,9})(?:-([0-9]{1,9}))?(?:[:：\s]|$))?\s*(.*)", re.DOTALL)
_PLACE = "A file, a folder, or the hunk at PATH:LINE. Repeats."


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


async def revise(
    session: Session,
    run: RunId,
    text: Text = "",
    comments: Annotated[
        list[str] | None,
        flag("PLACE: TEXT", "Comment on lines, as in 'calc.py:3-5: Why?'. Repeats.", "--comment"),
    ] = None,
    materials: Annotated[
        list[Path] | None, flag("PATH", "A file or folder to add to the materials. Repeats.")
    ] = None,
) -> Code:
    """Have a finished run's result revised, and show the difference."""
    squad, before = session.squad, len(session.squad.state(run).materials)
    session.followed = await squad.revise(
        run, text, [*map(_comment, comments or ())], materials=materials or ()
    )
    warn_of_materials(session, squad.state(session.followed).materials[before:])
    result = await follow(session.squad, session.followed, session.progress)
    if result.deliverable:
        session.progress.line()
        changed = session.squad.revision_diff(result.id) + session.squad.difference(result.id)
        _print_diff(session.progress, changed or tr("The deliverable is unchanged."))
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


def _comment(written: str) -> dict[str, JsonValue]:
    if not (found := _COMMENT.fullmatch(written)):
        raise InvalidInput(
            phrase("--comment {!r} lacks a place or a text. Write it as 'PATH:LINE: TEXT'.", written)
        )
    path, line, end_line, text = found.groups("0")
    return {"path": path, "line": int(line), "end_line": int(end_line), "text": text}


def diff(
    session: Session,
    run: RunId,
    step: Annotated[str, flag("ID", "Only this step's changes.")] = "",
    revision: Annotated[
        bool, typer.Option("--revision", help="Only what changed since the run that it revises.")
    ] = False,
) -> None:
    """Show what a run changed in its project, or a revision in the deliverable."""
    squad = session.squad
    if step and step not in (known := [each.id for each in squad.inspect(run).steps]):
        raise InvalidInput(phrase("The run has no step {!r}. {}", step, suggest(step, known)))
    if step and revision:
        raise InvalidInput(phrase("--step and --revision each choose a part of the diff. Give one of them."))
    project = squad.revision_diff(run) if revision else squad.project_diff(run, step)
    deliverable = "" if step else squad.difference(run)
    text = project + deliverable or tr("There are no changes to show.")
    session.show({"project": project, "deliverable": deliverable}, lambda: _print_diff(session.out, text))


def export(
    session: Session,
    run: RunId,
    to: Annotated[str, flag("PATH", "A new .docx, .pdf or .html file, or a folder. Nothing is overwritten.")],
) -> None:
    """Write a run's result as a Word, PDF or HTML file, or into a folder."""
    if not to.strip():
        raise InvalidInput(phrase("--to is empty. Name a file or a folder."))
    paths = [str(each) for each in session.squad.export(run, to)]
    _list(session, "exported", paths, tr("Exported {}.", counted(len(paths), "file")))


def checkout(session: Session, run: RunId, to: Annotated[str, flag("DIR", "A new or empty folder.")]) -> None:
    """Write the project as a run has changed it into a folder, to try it out."""
    if not to.strip():
        raise InvalidInput(phrase("--to is empty. Name a folder."))
    folder = session.squad.checkout(run, to)
    session.show(
        {"folder": str(folder)}, tr("The project is in {}. `git diff` there shows the run's changes.", folder)
    )


def apply(
    session: Session,
    run: RunId,
    branch: Annotated[str | None, flag("NAME", "Commit to this new branch instead.")] = None,
    only: Annotated[list[str] | None, flag("PATH", f"Apply just this. {_PLACE}")] = None,
    leave_out: Annotated[list[str] | None, flag("PATH", f"Apply all but this. {_PLACE}")] = None,
    message: Annotated[str | None, flag("TEXT", "The commit's message.", "--message", "-m")] = None,
) -> None:
    """Put a run's changes into your project. A conflict changes nothing."""
    # An unset shell variable must not stand for the work tree.
    if branch is not None and not branch.strip():
        raise InvalidInput(phrase("--branch is empty. Name a new branch, or leave the flag out."))
    if message is not None and not message.strip():
        raise InvalidInput(phrase("--message is empty. Write one, or leave the flag out."))
    paths = session.squad.apply(
        run, branch or "", only=only or (), leave_out=leave_out or (), message=message or ""
    )
    said = tr(
        "Changed {files} on the new branch {branch}." if branch else "Changed {files} in the work tree.",
        files=counted(len(paths), "file"),
        branch=branch,
    )
    _list(session, "applied", paths, said)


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
