"""The demo's scenarios: read from their files in one language, and started as runs."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

from pydantic import Field, JsonValue

from squad_core import Squad
from squad_core.locales import LANGUAGES, phrase, reader
from squad_core.model.contract import Contract, parse
from squad_core.model.errors import Refused
from squad_core.model.options import Options
from squad_core.model.plans import Plan, PlanRequest, Proposal
from squad_core.model.roles import Mode, Role, ToolProfile, WebAccess
from squad_core.model.state import RunState
from squad_core.model.steps import Step
from squad_core.model.text import Language

BACKEND = "demo"
REPORT, FIX = "report", "fix"
NO_GIT = phrase("git is not installed, so the demo leaves out the code change and its diff.")
_PLANNER = "demo-"


class Turn(Contract):
    """One reply of an agent. The one with no tool is its answer."""

    say: str
    tool: str = ""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    awaits_steering: bool = False
    """In the tour, the agent stays at this reply until it is steered."""


class AgentScript(Contract):
    """A role, its one step, and its replies: as planned, once it is steered, and when its work comes back."""

    key: str
    step: str
    title: str
    parallel: bool = False
    turns: tuple[Turn, ...]
    steered: tuple[Turn, ...] = ()
    revised: tuple[Turn, ...] = ()


class Scenario(Contract):
    key: str
    language: Language
    title: str
    about: str
    task: str
    suggestion: str
    """The steering or the comment that the script has an answer to."""
    options: Options
    agents: tuple[AgentScript, ...]
    materials: dict[str, str] = Field(default_factory=dict)
    project: dict[str, str] = Field(default_factory=dict)
    project_name: str = ""

    def plan(self) -> Plan:
        """It carries its own roles, so the registries are neither written nor cast from."""
        rights = ToolProfile.WRITE if self.project else ToolProfile.READ
        return Plan(
            steps=tuple(
                Step(id=each.step, role=each.key, task=each.title, parallel=each.parallel)
                for each in self.agents
            ),
            roles=tuple(
                Role(key=each.key, backend=BACKEND, tool_profile=rights, web_permission=WebAccess.DENY)
                for each in self.agents
            ),
        )

    async def start(self, squad: Squad) -> str:
        try:
            materials, project = await asyncio.to_thread(self._lay_out, Path(squad.data, "demo"))
        except (OSError, subprocess.CalledProcessError) as error:
            raise Refused(phrase("The demo's files could not be made: {error}", error=error)) from error
        # Every option is given, so that none comes from config.toml or from a blueprint that fits the goal.
        options = self.options.but(
            planner=_PLANNER + self.key, hitl_mode=Mode.INTERACTIVE, language=self.language, evolve=False
        )
        return await squad.start(
            f"{self.title}\n{self.task}",
            materials=materials,
            project=project,
            **options.model_dump(mode="json"),
        )

    def _lay_out(self, under: Path) -> tuple[list[Path], Path | None]:
        """Each start has a folder of its own, since the last one's patch may have been applied."""
        under.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=under))
        project = _create_repository(folder / self.project_name, self.project) if self.project else None
        return _write(folder, self.materials), project


@cache
def scenario(key: str, language: str) -> Scenario:
    file = files(__package__) / "scenarios" / f"{key}.toml"
    fields = {"key": key, "language": language, **tomllib.loads(file.read_text("utf-8"))}
    return parse(Scenario, _in_language(fields, language), file.name)


def playable() -> dict[str, Scenario]:
    """The scenarios that this machine can play, by key, in the reader's language."""
    both = (scenario(key, reader()) for key in (REPORT, FIX))
    return {each.key: each for each in both if not each.project or shutil.which("git")}


def scenario_of(state: RunState) -> Scenario | None:
    key = state.options.planner.removeprefix(_PLANNER)
    return scenario(key, state.language) if key in (REPORT, FIX) else None


def add_planners(squad: Squad) -> None:
    for key in (REPORT, FIX):

        async def propose(request: PlanRequest, key: str = key) -> Proposal:
            return Proposal(plan=scenario(key, request.language).plan())

        squad.add_planner(_PLANNER + key, propose)


def _in_language(value: object, language: str) -> object:
    """In a scenario's file, a table of `en` and `zh` is one value in both languages."""
    if isinstance(value, dict):
        if value.keys() == LANGUAGES.keys():
            return value[language]
        return {name: _in_language(each, language) for name, each in value.items()}
    return [_in_language(each, language) for each in value] if isinstance(value, list) else value


def _write(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    return [folder / name for name in texts]


def _create_repository(folder: Path, texts: Mapping[str, str]) -> Path:
    """The operator's git settings and variables stay out: they could sign, run hooks or name another repository."""
    _write(folder, texts)
    git = ["git", "-c", "user.name=demo", "-c", "user.email=demo@localhost", "-c", "init.defaultBranch=main"]
    clean = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    for command in (["init"], ["add", "."], ["commit", "-m", folder.name]):
        subprocess.run([*git, *command], cwd=folder, env=clean, check=True, capture_output=True)
    return folder
