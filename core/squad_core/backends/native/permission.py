"""Whether a call that acts on the world may go ahead."""

from squad_core.backends.native.tools import Mishap, Use
from squad_core.model.gates import Actor
from squad_core.model.outcomes import CommandRequest

_CUT_OFF = "This call was interrupted and may have partly run. Check its effects before you repeat it."


def withhold(wanted: CommandRequest, use: Use, *, allowed: bool) -> CommandRequest | str | None:
    """The request to suspend with, or a refusal for the model. None means act now: the start is on record.

    `allowed` says that the role needs nobody's permission for this.
    """
    wanted = wanted.but(cut_off=use.cut_off)
    if use.reply and use.reply.choice == "reject":
        who = "nobody is there to give it" if use.reply.actor is Actor.SYSTEM else "the operator said no"
        note = f"The operator's note: {use.reply.answer}" if use.reply.answer else ""
        then = _CUT_OFF if use.cut_off else "It did not run."
        return Mishap(f"Permission was refused: {who}. {then} {note}".rstrip())
    # The sandbox may have gone since the operator was asked, and an approval covers what was shown.
    if not (use.reply and use.asked == wanted):
        if use.cut_off:
            return Mishap(_CUT_OFF) if allowed else wanted
        if not (allowed or use.assignment.granted(wanted)):
            return wanted
    use.begin()
    return None
