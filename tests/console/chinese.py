"""Takes a scene in Chinese, and finds English of the product's own on its screen."""

import ast
import re
from functools import cache
from pathlib import Path

from squad_core.locales import set_reader
from tests.console.harness import screen_text
from tests.test_locales import CHINESE

_STORIES = (
    "stories",
    "squads",
    "crew",
    "cited_report",
    "reviewed_change",
    "dialogs/scenes",
    "../repositories",
)
_WORDS = re.compile(r"(?<![\w./$@-])[A-Za-z]{2,}(?: [A-Za-z]+)*(?![\w/@]|\.\w)", re.ASCII)
_NAMES = "agent-squad ctrl shift enter esc escape tab space PgDn PgUp pgdn pgup End KB kB MB"
"""Keys and units are the same in both languages."""


def _texts(node):
    """The strings that a story gives the product: not docstrings, keys of tables, or what it waits to see."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "sees":
        return
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node):
            yield from _texts(child)


@cache
def _allowed():
    sources = (ast.parse((Path(__file__).parent / f"{name}.py").read_bytes()) for name in _STORIES)
    translations = (re.sub(r"\{.*?\}", "|", each) for each in CHINESE.values())
    texts = [_NAMES, *translations, *(text for source in sources for text in _texts(source))]
    return re.sub(r"[\s*`]+", " ", "|".join(texts))


def english_on(screen, also=""):
    """The runs of Latin words that come from no story and no translation. One may be cut short by an ellipsis."""
    allowed = f"{_allowed()}|{also}"
    ends = {
        found[0]: "" if screen.startswith("…", found.end()) else "(?![A-Za-z])"
        for found in _WORDS.finditer(screen)
    }
    return sorted(run for run, end in ends.items() if not re.search(f"(?<![A-Za-z]){run}{end}", allowed))


def in_chinese(play, also=""):
    """Call it before the console is made. `also` holds more English that is the scene's own."""
    set_reader("zh")

    async def checked(pilot):
        await play(pilot)
        screen = screen_text(pilot.app)
        assert not (found := english_on(screen, also)), f"{found} on:\n{screen}"
        # Reading a dialog's text draws it without the main screen behind it.
        pilot.app.screen.refresh()
        await pilot.pause()

    return checked
