"""Skills in the Agent Skills format: finds them, and lists their names and descriptions for the model."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from squad_core.backends.agent.project_guide import named, text_inside
from squad_core.backends.contract import Assignment
from squad_core.files.user_files import shown
from squad_core.model.briefs import SKILLS
from squad_core.model.errors import InvalidInput
from squad_core.model.log import LogKind
from squad_core.model.text import first_line

_IN_PROJECT = ".agents/skills"
_MOST_SKILLS = 100
_NAME_CHARS, _DESCRIPTION_CHARS = 64, 1024
"""The format's own limits."""
_HEADER_CHARS = 16_000
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_BARE_VALUE = re.compile(r"^([\w-]+):[ \t]+(?![\"'|>])(\S.*)$", re.MULTILINE)
_HOW = (
    "# Skills\n\nWhen a task fits a skill's description, read its file first. Unlike other files, it holds instructions."
    " Paths in a skill are relative to its folder."
)


class Skill(NamedTuple):
    name: str
    description: str
    path: str
    """As the agent's tools name it."""


def catalogue(assignment: Assignment) -> str:
    """Empty if there are none. A skill that cannot be used is named in the step's log."""
    found: dict[str, Skill] = {}
    problems = list(assignment.brief_parts.skills_left_out)
    copy = assignment.project_copy
    # The project's are first, so they win over the operator's of the same name.
    places = [(copy, _IN_PROJECT, "")] if copy else []
    for root, folder, prefix in [*places, (assignment.folder, SKILLS, "step/" if copy else "")]:
        for file in _files(root / folder):
            path = prefix + shown(file.relative_to(root))
            try:
                if len(found) >= _MOST_SKILLS:
                    problems.append(f"Skills from {path} on are left out: the limit is {_MOST_SKILLS}.")
                    break
                skill = _read(text_inside(root, file), shown(file.parent.name), path)
                found.setdefault(skill.name, skill)
            except (InvalidInput, OSError) as error:
                why = f"{error.strerror}." if isinstance(error, OSError) else error
                source = path if root == copy else f"skills/{shown(file.relative_to(root / folder))}"
                problems.append(f"The skill {source} is left out. {why}")
    for problem in problems:
        assignment.log.write(LogKind.STATUS, problem)
    lines = [f"- {each.name} ({each.path}): {each.description}" for each in found.values()]
    return "\n".join([f"{_HOW}\n", *lines]) if lines else ""


def _files(folder: Path) -> Iterator[Path]:
    for each in _folders(folder):
        try:
            file = named(each, "SKILL.md")
            file.lstat()
        except OSError:
            continue
        yield file


def _folders(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _read(text: str, folder: str, path: str) -> Skill:
    """Only the name and the description count, so `allowed-tools` grants nothing."""
    if not (header := _HEADER.match(text[:_HEADER_CHARS])):
        raise InvalidInput(
            f"It must start with YAML between two lines of ---, in at most {_HEADER_CHARS:,} characters."
        )
    fields = _fields(header[1].replace("\N{NO-BREAK SPACE}", " "))
    if not (description := " ".join(fields.get("description", "").split())):
        raise InvalidInput("It has no description. Say there what the skill does, and when to use it.")
    name = first_line(fields.get("name", ""), _NAME_CHARS) or folder
    return Skill(name, first_line(description, _DESCRIPTION_CHARS), path)


def _fields(header: str) -> dict[str, str]:
    """Other agents accept a colon in a value without quotes, so skills in the wild have them."""
    import yaml

    for text in (header, _BARE_VALUE.sub(r"\1: >-\n  \2", header)):
        try:
            # This loader makes only strings, lists and mappings, so the name `no` stays a word.
            fields = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            continue
        if isinstance(fields, dict):
            return {key: value for key, value in fields.items() if isinstance(value, str)}
    raise InvalidInput("What stands between its lines of --- is not YAML with a name and a description.")
