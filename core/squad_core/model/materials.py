"""The files that a run starts with."""

from squad_core.model.contract import Contract


class Material(Contract):
    path: str
    """Under context/materials/."""
    size: int
    sha256: str = ""
    text_path: str = ""
    """Under context/materials_text/; empty when it gave no text."""
    problem: str = ""
    """Why it gave no text."""


class Given(Contract):
    """A text in context/ that every working step is shown, such as the deliverable that it revises."""

    title: str
    name: str
