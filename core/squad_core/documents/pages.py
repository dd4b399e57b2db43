"""The anchors by which agents cite a page."""


def anchor(page: int) -> str:
    return f"[page {page}]"
