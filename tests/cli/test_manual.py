"""What the README and the manual tell a reader to type, works."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from squad_core.model.contract import parse
from squad_core.model.options import Options
from squad_core.model.plans import Blueprint
from squad_core.model.plugins import TOPOLOGIES
from squad_core.model.roles import Role
from squad_core.model.settings import ProviderSettings, Sandbox, Settings, Temporal, WebSettings
from squad_tui.cli.root import root
from squad_tui.cli.session import Session
from tests.repositories import write
from tests.reviews import branched, fixes, review_plan
from tests.runs import blueprint, leaves, scripted, step

ROOT = Path(__file__).parents[2]
READMES = [ROOT / "README.md", ROOT / "README.zh-CN.md"]
PAGES = [*READMES, *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(block):
    found = re.findall(r"(?:^|\$\(|exec )agent-squad\b([^|&\n]*)", block.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(each, comments=True) for each in found]


def test_the_readmes_run_completes(cli):
    english, chinese = (commands(blocks(each, "sh")[2]) for each in READMES)
    assert english == chinese
    add, run, listing = english
    assert [cli(*add).code, cli(*run, typed="approve\n").code] == [0, 0]
    assert "completed" in cli(*listing).out


TOPOLOGIES_PAGE = ROOT / "docs/topologies.md"


def test_the_page_on_topologies_says_what_each_delivers():
    rows = re.findall(r"^\| `(\w+)` \|[^|]+\| \w", TOPOLOGIES_PAGE.read_text(), re.MULTILINE)
    assert set(rows) >= set(filter(None, TOPOLOGIES.names()))


def test_the_commands_on_topologies_run_as_written(cli, started, model, tmp_path, monkeypatch):
    def play(block, *more, **real):
        for command in commands(block):
            result = cli(*(real.get(word, word) for word in command), *more * (command[0] == "run"), "--json")
            assert result.code == 0, (command, result)
            real["TOKEN"] = real.get("TOKEN") or result.json.get("token")

    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    write(tmp_path, {"incident/log.txt": "Down at noon.", "result.md": "Built."})
    goals, example, fix, card, budget = blocks(TOPOLOGIES_PAGE, "sh")
    for key in "planner", "researcher", "writer", "reviewer", "sales", "finance":
        cli("role", "add", "--role", key, "--backend", "stub")
    for block in goals, example, budget:
        play(block, "--backend", "stub")
    outside = {"key": "worker", "backend": "external"}
    play(card, RUN=started(blueprint([step("build")], outside, topology="task_board", key="board")))
    model(fixes)
    project = branched(tmp_path / "calc")
    write(tmp_path, {"calc/Makefile": "test:\n\ttrue\n"})
    play(fix, RUN=started(review_plan(), "--project", project))


def test_the_steps_shown_on_topologies_run_as_written(cli, job):
    loop, branch, handoff = map(json.loads, blocks(TOPOLOGIES_PAGE, "json"))
    steps = [loop, branch, step("fix"), step("reply", needs=["sort"]), handoff]
    editor = scripted("editor", "Long.", leaves("Short.", fields={"done": True}), "Edited.")
    sorter = scripted("sorter", leaves(fields={"kind": "question"}))
    done = cli(
        *job(blueprint(steps, editor, sorter, scripted("worker"), scripted("translator"))), "--json"
    ).json
    assert (done["status"], Path(done["deliverable"]).read_text()) == ("completed", "Edited.")
    assert [each["id"] for each in done["steps"] if each["status"] == "skipped"] == ["fix"]


def all_blocks(language):
    return [block for page in PAGES for block in blocks(page, language)]


@pytest.mark.parametrize(
    "arguments", [each for block in all_blocks("sh") for each in commands(block) if each], ids=" ".join
)
def test_every_command_parses(arguments):
    command = root()
    context = command.make_context("agent-squad", ["runs"], obj=Session())
    while hasattr(command, "resolve_command"):
        name, command, arguments = command.resolve_command(context, arguments)
    assert command.make_context(name, list(arguments), parent=context).args == []


def test_every_role_and_blueprint_shown_is_valid():
    shown = [json.loads(block) for block in all_blocks("json") if '"key"' in block and '"kind"' not in block]
    assert [parse(Blueprint if "steps" in each else Role, each, "The manual") for each in shown]


def test_every_setting_shown_is_valid():
    shown = [
        each for each in map(tomllib.loads, all_blocks("toml")) if each.keys() & Settings.model_fields.keys()
    ]
    assert [parse(Settings, each, "The manual") for each in shown]


def test_every_link_leads_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`!\[[^`]*`", "", page.read_text())):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_table_of_settings_has_each_setting_and_option_and_no_other():
    rows = re.findall(r"^\| ([^|]+) \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    listed = {name for row in rows for name in re.findall(r"`\[?(\w+)", row)}
    tables = Settings, ProviderSettings, Sandbox, WebSettings, Temporal
    assert listed == {name for each in tables for name in each.model_fields} | Options().all_fields().keys()


@pytest.mark.parametrize("name", ["tutorial.md", "tutorial.zh-CN.md"])
def test_a_tutorials_materials_can_be_read(squad, name):
    (folder,) = re.findall(r"`(examples/[^`]+)`", (ROOT / "docs" / name).read_text())
    assert [each.problem for each in squad.preview_materials([ROOT / folder])] == ["", ""]


def test_the_chinese_pages_have_no_english_sentence_and_show_chinese_screens():
    for page in (each for each in PAGES if ".zh-CN." in each.name):
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        assert re.findall("[A-Za-z]+ [A-Za-z]+", prose) == []
        assert {Path(each).parent.name for each in re.findall(r"\(([^()]+\.svg)\)", prose)} == {"zh"}
