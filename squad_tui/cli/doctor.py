"""`doctor`: says what works on this machine, and how to mend the rest."""

from squad_tui.cli.printer import Style, Styled, faint, strong
from squad_tui.cli.session import Code, Session


async def doctor(session: Session) -> Code:
    """Test the sandbox, git, the model and the extras."""
    found = await session.squad.examine()

    def print_them() -> None:
        width = max(len(each.name) for each in found) + 2
        for each in found:
            fault = faint("absent   ") if each.optional else Styled("problem  ", Style.BAD)
            mark = Styled("ok       ", Style.GOOD) if each.ok else fault
            session.out.line(mark, strong(each.name.ljust(width)), each.found)
            if each.remedy:
                remedy = each.remedy.removeprefix(each.found).lstrip()
                session.out.block(remedy, len(mark.text) + width, Style.FAINT)

    session.show(found, print_them)
    return Code.OK if all(each.ok or each.optional for each in found) else Code.FAILED
