"""`doctor`: says what works on this machine, and how to mend the rest."""

from squad_core.locales import tr, worded
from squad_tui.cli.printer import Style, Styled, faint, padded, strong, width_of
from squad_tui.cli.session import Code, Session


async def doctor(session: Session) -> Code:
    """Test the sandbox, git, the model and the extras."""
    found = await session.squad.examine()

    def print_them() -> None:
        marks = Styled(tr("ok"), Style.GOOD), faint(tr("absent")), Styled(tr("problem"), Style.BAD)
        mark_width = max(width_of(each.text) for each in marks) + 2
        name_width = max(width_of(worded(each.name)) for each in found) + 2
        for each in found:
            word, style = marks[0 if each.ok else 1 if each.optional else 2]
            name = strong(padded(worded(each.name), name_width))
            session.out.line(Styled(padded(word, mark_width), style), name, each.found)
            if each.remedy:
                remedy = worded(each.remedy).removeprefix(worded(each.found)).lstrip()
                session.out.block(remedy, mark_width + name_width, Style.FAINT)

    session.show(found, print_them)
    return Code.OK if all(each.ok or each.optional for each in found) else Code.FAILED
