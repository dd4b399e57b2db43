"""The catalogue and the source agree, and the compiled catalogue is the one that people edit."""

import ast
from pathlib import Path
from string import Formatter

from babel.messages.pofile import read_po

import squad_core
import squad_tui
from squad_core.model.text import Language

CORE = Path(squad_core.__file__).parent
with (CORE / "locales/zh/LC_MESSAGES/squad.po").open("rb") as file:
    CHINESE = {message.id: message.string for message in read_po(file) if message.id}
NODES = [
    node
    for package in (CORE, Path(squad_tui.__file__).parent)
    for path in package.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_bytes()))
]


def places(text):
    return sorted((name, spec) for _, name, spec, _ in Formatter().parse(text) if name is not None)


def test_the_compiled_catalogue_is_current():
    assert {english: Language.ZH.say(english) for english in CHINESE} == CHINESE, "Run `make locales`."


def test_a_translation_has_the_places_of_its_message():
    assert [english for english, chinese in CHINESE.items() if places(english) != places(chinese)] == []


def test_what_the_core_says_in_the_runs_language_is_translated():
    said = {
        node.args[0].value
        for node in NODES
        if isinstance(node, ast.Call)
        and ast.unparse(node.func).endswith("language.say")
        and isinstance(node.args[0], ast.Constant)
    }
    assert said and said - CHINESE.keys() == set()


def test_a_value_is_not_read_as_a_template():
    assert Language.ZH.say("Turn {number}", number="{number.__class__}") == "第 {number.__class__} 轮"
