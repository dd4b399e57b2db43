"""One line of a run's index of materials."""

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
