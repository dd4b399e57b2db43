"""What a step is told, in parts. TASK.md is made of them, and so is the built-in agent's request."""

from squad_core.model.contract import Contract

SKILLS = "inputs/.skills"
"""Where a step's folder has the data directory's skills. No step's id starts with a dot."""


class Brief(Contract):
    today: str = ""
    goal: str = ""
    task: str = ""
    """Empty when the goal is the whole task."""
    operator: tuple[str, ...] = ()
    """The operator's answers, notes and instructions, as sections that come before all others."""
    shared: tuple[str, ...] = ()
    """The inputs that are the same for all steps of the run: sections of Markdown, each under its own heading."""
    inputs: tuple[str, ...] = ()
    """The sections that are this step's own."""
    own_last: str = ""
    """The one of those sections that has the step's own last output."""
    handed_back: str = ""
    """Why that attempt was not the last: a failed check, a revision, or the answers to its questions."""
    handed_back_section: str = ""
    """The one of the inputs that says so, if any does."""
    settled: tuple[str, ...] = ()
    """The questions that this step has asked, and whose answers are among those sections."""
    conditions: tuple[str, ...] = ()
    scope: str = ""
    output_format: str = ""
    alone: bool = False
    """It is the run's only step, so nobody would read its mail, facts or fields."""
    self_contained: bool = False
    """These words hold all its inputs, and a reply alone can do what it asks."""
    only_talks: bool = False
    """It is a turn in a chat, and has nothing to read or run."""
    skills_left_out: tuple[str, ...] = ()
    """A sentence for each skill of the data directory that its folder lacks."""
