"""Markdown as lines of content. HTML, entities and links stay the text that they are."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from textual.content import Content

from squad_tui.console.widgets.pane_content import BLANK
from squad_tui.console.widgets.text import fit, hang, safe, wrap
from squad_tui.visible import visible

_INLINE = {"strong": "bold", "em": "italic", "s": "strike"}
_HEADINGS = {"h1": "bold $primary", "h2": "bold $accent"}
_RULE = "$border-blurred"
_NESTING = 100
_FENCE_OR_BLOCK = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*)|^\r?\n(?=\S)(?![-*+] |\d+[.)] )", re.MULTILINE)


@cache
def _parser() -> MarkdownIt:
    literal = ["entity", "link", "image", "autolink", "reference"]
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _NESTING})
    return parser.enable(["table", "strikethrough"]).disable(literal)


def markdown(text: str, width: int) -> list[Content]:
    tokens = _parser().parse(visible(text))
    # The parser drops what is nested deeper than its limit, and no text may go missing.
    if any(token.level >= _NESTING - 1 for token in tokens):
        return wrap(safe(text), width)
    return _blocks(Node(tokens).children, width)


def passages(text: str, least: int) -> Iterator[str]:
    """Parts of about `least` characters that each read the same alone: none starts in a list or in code."""
    start, fence = 0, ""
    for found in _FENCE_OR_BLOCK.finditer(text):
        if found[1] and not fence:
            fence = "" if "`" in found[2] and found[1][0] == "`" else found[1]
        elif found[1] and found[1].startswith(fence) and not found[2].strip():
            fence = ""
        elif not (found[1] or fence) and found.end() - start >= least:
            yield text[start : found.end()]
            start = found.end()
    yield text[start:]


def _blocks(nodes: Sequence[Node], width: int, tight: bool = False) -> list[Content]:
    lines: list[Content] = []
    for node in nodes:
        if lines and not tight:
            lines.append(BLANK)
        lines += _block(node, width)
    return lines


def _block(node: Node, width: int) -> list[Content]:
    match node.type:
        case "heading":
            return wrap(_inline(node).stylize_before(_HEADINGS.get(node.tag, "bold")), width)
        case "bullet_list" | "ordered_list":
            return list(_items(node, width))
        case "blockquote":
            bar = Content.styled("▎ ", "$text-faint")
            return [bar + line.stylize_before("$text-muted") for line in _inside(node, width, 2)]
        case "fence" | "code_block":
            code = hang(Content(" "), Content(node.content.removesuffix("\n")), width - 1)
            return [fit(line.rstrip(), width).stylize_before("on $panel") for line in code]
        case "hr":
            return [Content.styled("─" * width, _RULE)]
        case "table":
            rows = (row for part in node.children for row in part.children)
            return list(_table([list(map(_inline, row.children)) for row in rows], width))
    return wrap(_inline(node), width)


def _inside(node: Node, width: int, indent: int, tight: bool = False) -> list[Content]:
    return _blocks(node.children, max(width - indent, 2), tight) or [BLANK]


def _items(node: Node, width: int) -> Iterator[Content]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        lead = f"{number}. " if node.type == "ordered_list" else "• "
        for index, line in enumerate(_inside(item, width, len(lead), tight=True)):
            yield Content.styled(" " * len(lead) if index else lead, "$primary") + line


def _inline(node: Node) -> Content:
    match node.type:
        case "text":
            return Content(node.content)
        case "code_inline":
            return Content.styled(node.content, "$running")
        case "softbreak" | "hardbreak":
            return Content("\n")
    content = BLANK.join(map(_inline, node.children))
    return content.stylize_before(_INLINE[node.type]) if node.type in _INLINE else content


def _table(rows: list[list[Content]], width: int) -> Iterator[Content]:
    sizes = [max(2, *(cell.cell_length for cell in column)) for column in zip(*rows, strict=True)]
    room = width - 2 * (len(sizes) - 1)
    if sum(min(size, 8) for size in sizes) > room:
        yield from _records(rows, width)
        return
    cap = next(cap for cap in range(room, 0, -1) if sum(min(size, cap) for size in sizes) <= room)
    sizes = [min(size, cap) for size in sizes]
    for index, row in enumerate(rows):
        cells = (
            wrap(cell if index else cell.stylize("bold"), size) for cell, size in zip(row, sizes, strict=True)
        )
        for line in zip_longest(*cells, fillvalue=BLANK):
            yield Content("  ").join(fit(cell.rstrip(), size) for cell, size in zip(line, sizes, strict=True))
        if not index:
            yield Content.styled("  ".join("─" * size for size in sizes), _RULE)


def _records(rows: list[list[Content]], width: int) -> Iterator[Content]:
    """A table with too many columns for the pane, one cell a line."""
    for index, row in enumerate(rows[1:] or [[BLANK] * len(rows[0])]):
        if index:
            yield BLANK
        for name, cell in zip(rows[0], row, strict=True):
            yield from wrap(Content.assemble(name.stylize("bold"), ": ", cell), width)
