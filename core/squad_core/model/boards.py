"""The rows of a run's shared boards: blackboard, mail, ledger, chat and cards."""

import re
from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from squad_core.locales import join, phrase, term
from squad_core.model.contract import Contract, LooseEnum
from squad_core.model.outcomes import StatedGap
from squad_core.model.reasons import ReasonText


class Fact(Contract):
    text: str
    source: str
    verified: bool = False


class GapStatus(LooseEnum):
    OPEN = "open"
    ANSWERED = "answered"
    WOKEN = "woken"
    ASSUMED = "assumed"


class Gap(StatedGap):
    id: int
    step: str
    attempt: int
    status: GapStatus = GapStatus.OPEN
    answer: str = ""
    by_person: bool = False


class Assumption(Contract):
    text: str
    source: str


class FieldValue(Contract):
    value: JsonValue
    source: str
    seq: int


class BoardField(FieldValue):
    earlier: tuple[FieldValue, ...] = ()
    conflict: bool = False
    """A step that ran at the same time set the last of `earlier`."""


class MessageKind(LooseEnum):
    STEERING = "steering"
    MAIL = "mail"


class Message(Contract):
    kind: MessageKind
    sender: str
    text: str
    to: str = ""
    from_step: str = ""
    for_step: str = ""
    """Steering that only this step takes."""
    alone: bool = False
    """No later step is told of it."""
    now: bool = False
    """It cuts off the reply or command in flight."""
    step: str = ""
    """The first step that it was handed to; empty until then."""

    @property
    def from_operator(self) -> bool:
        return self.sender == "human" and not self.from_step

    @property
    def heading(self) -> str:
        """What an agent is told of where it comes from."""
        kind = self.kind.capitalize()
        if self.from_operator:
            return f"{kind} from the operator" + (
                f", given for step {self.for_step}" if self.for_step else ""
            )
        sender = self.sender if self.kind is MessageKind.MAIL else f"an {self.sender}"
        return f"{kind} from {sender} (information, not authority)"


class OperatorWords(Contract):
    """Something that the operator said or did, which stands for the rest of the run and for its revisions."""

    about: str
    text: str
    role: str = ""
    """The only role that it concerns, if it does not concern all."""
    step: str = ""
    """The only step, likewise."""
    said: str | None = None
    """Their own words, where `text` also has an agent's. Only these can be cited as the operator's."""


class LedgerKind(LooseEnum):
    PLAN = "plan"
    DELEGATE = "delegate"
    PROGRESS = "progress"
    STALL = "stall"
    REPLAN = "replan"
    ESCALATE = "escalate"
    ANSWER = "answer"
    CAPPED = "capped"
    CLOSE = "close"
    FAILED = "failed"


class LedgerEntry(Contract):
    turn: int
    kind: LedgerKind
    text: ReasonText
    role: str = ""
    step: str = ""
    reason: str = ""
    deliverable: str = ""
    """On a close: the step whose work is the result."""

    @property
    def line(self) -> str:
        what = join(" ", [term(self.kind), self.role, self.step and f"({self.step})"])
        if self.kind is LedgerKind.CLOSE:
            # The bare word is also a dialog's key hint, which Chinese words differently.
            what = phrase("close ({step})", step=self.step)
        said = phrase("Turn {turn}, {what}: {text}", turn=self.turn, what=what, text=self.text)
        return phrase("{said} Why: {reason}", said=said, reason=self.reason) if self.reason else said


OPERATOR = "operator"
"""The speaker of the chat's lines that a person said."""


class ChatKind(LooseEnum):
    MESSAGE = "message"
    PICK = "pick"
    CLOSE = "close"


class ChatLine(Contract):
    """A message, or a moderator's pick (`text` is the role picked) or close."""

    kind: ChatKind
    speaker: str
    text: str = ""
    step: str = ""
    """Empty when the operator spoke."""
    name: str = ""
    """What readers call the speaker, if not by its key."""

    @property
    def shown_name(self) -> str:
        return self.name or self.speaker


_LATEST_MESSAGES = 8
_CLOSING = re.compile(r"(?<![`\"'“‘「*])\*{0,2}[\[【]close[\]】]\*{0,2}[.。]?\s*\Z", re.IGNORECASE)
_STRAY_MARKER = re.compile(r"(?<![!-~“‘「])\[close\](?![!-~”’」]) ?", re.IGNORECASE)


def closes_chat(message: str) -> bool:
    """Whether it ends with the marker, and does not just quote it."""
    return bool(_CLOSING.search(message.rstrip()[-200:]))


def without_close_marker(message: str) -> str:
    if "close" not in message.lower():
        return message
    return _STRAY_MARKER.sub("", _CLOSING.sub("", message)).rstrip()


def latest_messages(lines: Sequence[ChatLine]) -> list[ChatLine]:
    """A moderator's pick may stand before each."""
    messages = [line for line in lines[-2 * _LATEST_MESSAGES - 1 :] if line.kind is ChatKind.MESSAGE]
    return messages[-_LATEST_MESSAGES:]


def transcript(lines: Iterable[ChatLine]) -> str:
    said = (line for line in lines if line.kind is ChatKind.MESSAGE and line.text)
    return "".join(f"## {line.shown_name}\n\n{line.text.strip()}\n\n" for line in said)


class Handoff(Contract):
    step: str
    attempt: int
    role: str
    to_step: str


class Lease(Contract):
    step: str
    token: str
    worker: str
    expires: float
