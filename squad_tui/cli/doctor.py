"""`doctor`: says what works on this machine, and how to mend the rest."""

import typer

from squad_tui.cli.parsing import session_of
from squad_tui.cli.printer import Style, Styled, faint, strong
from squad_tui.cli.session import Code


async def doctor(ctx: typer.Context) -> Code:
    """Test the sandbox, git, the model and the extras."""
    session = session_of(ctx)
    found = await session.squad.examine()

    def print_them() -> None:
        width = max(len(each.name) for each in found) + 2
        for each in found:
            fault = faint("absent   ") if each.optional else Styled("problem  ", Style.BAD)
            mark = Styled("ok       ", Style.GOOD) if each.ok else fault
            session.out.line(mark, strong(each.name.ljust(width)), each.found)
            if each.remedy:
                session.out.block(
                    each.remedy.removeprefix(each.found).lstrip(), len(mark.text) + width, Style.FAINT
                )

    session.show(found, print_them)
    return Code.OK if all(each.ok or each.optional for each in found) else Code.FAILED
