"""Builds WordprocessingML as text, which is many times faster than a tree for a long table.

Word refuses a file whose elements are out of the order that ECMA-376 gives them, so callers keep to it.
"""

from html import escape

from docx.oxml.ns import nsdecls


def element(tag: str, /, *children: str, **attributes: object) -> str:
    """An element of Word's main namespace. Its attributes are escaped here, and its children are markup already."""
    start = tag + "".join(f' w:{name}="{escape(str(value))}"' for name, value in attributes.items())
    inner = "".join(children)
    return f"<w:{start}>{inner}</w:{tag}>" if inner else f"<w:{start}/>"


def root(tag: str, *children: str) -> bytes:
    declaration = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    return (
        f"{declaration}<w:{tag} {nsdecls('w', 'r', 'wp', 'a', 'pic')}>{''.join(children)}</w:{tag}>".encode()
    )


def field(instruction: str, shown: str) -> str:
    """Word carries out the instruction, so it must never hold a report's text."""
    begin, separate, end = (
        element("r", element("fldChar", fldCharType=each)) for each in ("begin", "separate", "end")
    )
    return begin + element("r", element("instrText", instruction)) + separate + shown + end


def twips(points: float) -> int:
    return round(points * 20)
