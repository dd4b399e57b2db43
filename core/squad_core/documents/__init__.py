"""The operator's materials, and the text of each kind of document."""


def anchor(page: int) -> str:
    """The mark at the start of a page's text, by which agents cite that page."""
    return f"[page {page}]"
