"""The operator's materials, and the text of each kind of document."""


def anchor(page: int) -> str:
    """The line that starts the text of a page or a slide, by which agents cite it."""
    return f"[page {page}]"


def sheet_anchor(name: str) -> str:
    """The line that starts the text of a sheet."""
    return f"[sheet {' '.join(name.splitlines())}]"
