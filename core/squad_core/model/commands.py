"""What anyone can ask of a run. Only the run's owner applies a command."""

from pydantic import JsonValue

from squad_core.model.contract import Contract
from squad_core.model.entries import Edit, SetAside, WordsCarried
from squad_core.model.gates import Actor, Decision
from squad_core.model.materials import Material


class Command(Contract):
    pass


class GoOn(Command):
    """A command that sets a run going again. It brings the edits that the operator made while it stood."""

    edits: tuple[Edit | SetAside | WordsCarried, ...] = ()


class Respond(GoOn):
    gate: str
    decision: Decision
    group: str = ""
    """If set, the gate takes the decision only while it is open and asks what that group does."""


class Steer(Command):
    text: str
    actor: Actor
    step: str = ""
    now: bool = False


class Attach(Command):
    """Their files are in the run's folder already."""

    materials: tuple[Material, ...]


class StopStep(Command):
    step: str


class Mail(Command):
    to: str
    text: str
    actor: Actor


class Speak(Command):
    text: str
    actor: Actor


class SetFields(Command):
    fields: dict[str, JsonValue]
    actor: Actor


class Pause(Command):
    now: bool = False
    """Cuts the running steps off, rather than letting them finish."""
    actor: Actor = Actor.HUMAN


class Resume(GoOn):
    pass


class Cancel(Command):
    actor: Actor


class Retry(GoOn):
    pass


class Wake(Command):
    """Asks only that the owner look at the run's timers, and at the runs that it waits for."""


class Claim(Command):
    worker: str
    token: str
    step: str = ""
    role: str = ""


class Heartbeat(Command):
    token: str


class Complete(Command):
    token: str
    output: str
