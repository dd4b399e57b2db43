"""What the built-in agent is told and offered in its first request."""

import json
from datetime import date

import pytest

from squad_core.briefs.background import outline
from squad_core.llm.messages import OWN_PART
from tests.backends.agent.agents import begin, job
from tests.documents.documents import pdf
from tests.model_server import calls
from tests.providers import connect, serve
from tests.repositories import BUGGY, FIXED, TESTS, git, repository, write
from tests.runs import blueprint, brief, run, scripted, step

CODER = {"key": "coder", "description": "Mends code.", "instructions": "Keep changes small."}
WRITER = {"key": "writer", "description": "Writes the manual."}
PAIR = blueprint([step("fix", "coder"), step("explain", "writer", needs=["fix"])], CODER, WRITER)


def tools_of(request):
    return {each["function"]["name"] for each in request.body.get("tools", ())}


async def test_a_step_is_told_of_the_project_its_failures_the_others_and_their_changes(data, model, tmp_path):
    project = repository(tmp_path / "repo", {"calc.py": BUGGY, "test_calc.py": TESTS})
    git(project, "switch", "-c", "topic/sums")
    server = model([calls(("write_file", {"path": "calc.py", "content": FIXED})), "Fixed.", "Explained."])
    days = {date.today()}
    done = await begin(data, PAIR, project=project)
    first, last = server.requests[0].text, server.requests[-1].text
    assert done.status == "completed"
    for told in (first, brief(done, "fix")):
        assert any(f"Today is {each}." in told for each in {*days, date.today()})
        assert "Copied from the branch topic/sums. 2 files: calc.py, test_calc.py" in told
        assert "assert -1 == 5" in told
        assert "- writer: Writes the manual." in told
        assert "- After you, step explain (writer): Do explain." in told
        assert "AGENT_SQUAD_PROJECT" not in told
    assert ("- changed calc.py" in first, "- changed calc.py" in last) == (False, True)


async def test_steps_that_work_side_by_side_are_told_of_each_other(squad):
    plan = blueprint([step("a", "one"), step("b", "two")], scripted("one"), scripted("two"))
    done = await run(squad, plan, topology="parallel")
    assert "- Now, step b (two): Do b." in brief(done, "a")


@pytest.mark.parametrize("context", [128_000, 4000])
async def test_two_roles_share_all_that_comes_before_their_own_part(data, model, tmp_path, context):
    write(tmp_path / "notes", {"sales.md": "Sales rose in the north. " * 2000})
    server = model(["Fixed.", "Explained."])
    provider = f'[providers.p]\nbase_url = "{server.url}"\nmodel = "m"\ncontext_tokens = {context}\n'
    write(data, {"config.toml": provider})
    await begin(data, PAIR, materials=[tmp_path / "notes"], model="p/m")
    (shared, _, coder), (same, _, writer) = (each.text.partition(OWN_PART) for each in server.requests)
    assert shared == same and "Do the job" in shared and "Sales rose" in shared
    assert ("Cut to fit" in shared) == (context == 4000)
    assert server.requests[0].body["tools"] == server.requests[1].body["tools"]
    assert "Keep changes small." in coder and coder.endswith("Do fix.") and writer.endswith("Do explain.")


async def test_anthropic_is_asked_to_cache_up_to_the_end_of_the_shared_part(data, monkeypatch):
    with serve("anthropic", ["Fixed.", "Explained."]) as server:
        connect(monkeypatch, server)
        await begin(data, PAIR)
    assert not server.refused
    one, two = ([each.body["system"], each.body["messages"][0]["content"][0]] for each in server.requests)
    assert one == two and "cache_control" in one[1] and "Do the job" in one[1]["text"]


async def test_a_task_that_is_the_goal_is_said_once(data, model):
    server = model(["Done."])
    await begin(data, job({}, task="Do the job"))
    assert server.requests[0].text.count("Do the job") == 1


async def test_materials_are_listed_with_their_size_and_only_prose_is_excerpted(data, model, tmp_path):
    files = {"page.html": "<style>p { color: red }\n" * 1000, "notes.md": "Sales rose.\n" * 1000}
    write(tmp_path / "m", files)
    (tmp_path / "m/Sales.CSV").write_bytes(
        ("id,note\r\n" + '7,"two\r\nlines"\r\n' * 1200).encode("utf-8-sig")
    )
    (tmp_path / "m/book.pdf").write_bytes(pdf(["One", "Two", "Three"]))
    server = model(["Done."])
    await begin(data, job({}), materials=[tmp_path / "m"])
    told = server.requests[0].text
    assert "- materials/Sales.CSV (19 KB, 1,200 rows under 2 columns: id, note)" in told
    assert "- materials/notes.md (12 KB, 1,000 lines)" in told and ", 3 pages)" in told
    assert "Sales rose." in told and "color: red" not in told and '"two' not in told


def test_an_outline_is_as_deep_as_fits():
    paths = ["README.md", *(f"src/{package}/m{n}.py" for package in "ab" for n in range(50))]
    assert outline(paths) == "src/a/ (50 files), src/b/ (50 files), README.md"
    assert outline([f"f{n:03}" for n in range(100)]).endswith("f029, and 70 more")


@pytest.mark.parametrize("has", ["nothing", "materials", "project", "shell"])
async def test_a_chat_turn_has_tools_only_with_something_to_use_them_on(data, model, tmp_path, has):
    folder = repository(tmp_path / "given", {"a.txt": "Words."})
    options = {"materials": {"materials": [folder]}, "project": {"project": folder}}.get(has, {})
    coder = CODER | {"bash_permission": "allow" if has == "shell" else "deny"}
    server = model(lambda _: "Agreed. [close]")
    plan = blueprint([step("a", "coder"), step("b", "writer")], coder, WRITER)
    done = await begin(data, plan, topology="group_chat", **options)
    request = server.requests[0]
    assert done.status == "completed"
    assert ("read_file" in tools_of(request), "output.md" in request.text) == (has != "nothing",) * 2


async def test_only_a_step_with_others_is_offered_mail(data, model):
    server = model(lambda _: "Done.")
    await begin(data, job({}))
    await begin(data, PAIR | {"key": "pair"})
    assert ["send_mail" in tools_of(each) for each in server.requests] == [False, True, True]


async def test_a_leader_reads_each_delivery_once(squad):
    turns = (
        {"action": "delegate", "role": "worker", "task": "Count."},
        {"action": "close", "summary": "Done."},
    )
    plan = blueprint([], scripted("boss", *map(json.dumps, turns)), scripted("worker", "There are 42."))
    done = await run(squad, plan, topology="leader", leader_role="boss")
    assert brief(done, "lead-2").count("There are 42.") == 1


@pytest.mark.parametrize(
    ("files", "links", "told"),
    [
        ({"AGENTS.md": "Use tabs.", "CLAUDE.md": "Use spaces."}, {}, ["Use tabs."]),
        ({"CLAUDE.md": "Use spaces."}, {}, ["Use spaces."]),
        ({"agents.md": "Use tabs."}, {}, ["Use tabs."]),
        ({"docs/guide.md": "Use tabs."}, {"AGENTS.md": "docs/guide.md"}, ["Use tabs."]),
        ({"CLAUDE.md": "Use spaces."}, {"AGENTS.md": "{outside}"}, ["Use spaces."]),
        ({"a": "a"}, {"AGENTS.md": "AGENTS.md", "CLAUDE.md": ".git/config"}, []),
    ],
)
async def test_the_guide_is_agents_md_or_else_claude_md_and_never_from_outside(
    data, model, tmp_path, files, links, told
):
    write(tmp_path, {"outside.md": "Private."})
    project = repository(tmp_path / "repo", files)
    for name, target in links.items():
        (project / name).symlink_to(target.format(outside=tmp_path / "outside.md"))
    server = model(["Done."])
    await begin(data, job({}), project=project)
    texts = ("Use tabs.", "Use spaces.", "Private.", "[core]")
    assert [each for each in texts if each in server.requests[0].text] == told


async def test_run_workflow_lacks_the_arguments_that_could_not_be_used(data, model):
    server = model(["Done."])
    await begin(data, job({}), entry="direct")
    tools = {each["function"]["name"]: each["function"] for each in server.requests[0].body["tools"]}
    assert list(tools["run_workflow"]["parameters"]["properties"]) == ["steps"]
    assert "script" not in tools["run_workflow"]["description"]


@pytest.mark.parametrize("above", ["", "sep=;\n", "Sales, in euros\n\n", "Where;Money;\n"])
async def test_a_tables_line_names_its_columns_whatever_parts_them_or_stands_above(
    data, model, tmp_path, above
):
    write(tmp_path / "m", {"a.csv": f"{above}city;net;tax\n" + "Köln;1,5;0,25\n" * 1000})
    server = model(["Done."])
    await begin(data, job({}), materials=[tmp_path / "m"])
    assert "KB, 1,000 rows under 3 columns: city, net, tax)" in server.requests[0].text
