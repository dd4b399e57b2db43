"""What a step is told, in parts. TASK.md is made of them, and so is the built-in agent's request."""

from squad_core.model.contract import Contract


class Brief(Contract):
    goal: str = ""
    task: str = ""
    """Empty when the goal is the whole task."""
    operator: tuple[str, ...] = ()
    """The operator's answers, notes and instructions, as sections that come before all others."""
    inputs: tuple[str, ...] = ()
    """Sections of Markdown, each under its own heading."""
    own_last: str = ""
    """The one of those sections that has the step's own last output."""
    handed_back: str = ""
    """Why that attempt was not the last: a failed check, a revision, or the answers to its questions."""
    settled: tuple[str, ...] = ()
    """The questions that this step has asked, and whose answers are among those sections."""
    conditions: tuple[str, ...] = ()
    scope: str = ""
    output_format: str = ""
    alone: bool = False
    """It is the run's only step, so nobody would read its mail, facts or fields."""
    self_contained: bool = False
    """These words hold all its inputs, and a reply alone can do what it asks."""
