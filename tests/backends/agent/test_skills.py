"""Skills in the Agent Skills format, from the project and from the data directory."""

import pytest

from squad_core import Squad
from tests.backends.agent.agents import asked, begin, job, sh
from tests.model_server import calls
from tests.repositories import repository, write
from tests.runs import folder

NOTES = "---\nname: notes\ndescription: Writes release notes.\nallowed-tools: Bash shell\n---\nStart with the fixes.\n"


def read(path):
    return "read_file", {"path": path}


def log(done):
    return (folder(done, "a") / "execution.log").read_text()


async def test_the_model_sees_names_and_descriptions_and_reads_a_skill_when_it_wants(data, model, tmp_path):
    lint = NOTES.replace("notes", "lint").replace("fixes", "imports")
    project = repository(tmp_path / "repo", {".agents/skills/lint/SKILL.md": lint})
    write(data / "skills", {"notes/SKILL.md": NOTES, "notes/references/style.md": "Be brief."})
    write(data / "skills", {"lint/SKILL.md": lint.replace("Writes", "Loses"), "README.md": "No skill."})
    own, given = ".agents/skills/lint/SKILL.md", "step/inputs/.skills/notes"
    server = model(
        [calls(read(own), read(f"{given}/SKILL.md"), read(f"{given}/references/style.md")), "Done."]
    )
    done = await begin(data, job({}), project=project)
    first, second = server.requests
    assert f"- lint ({own}): Writes release lint.\n- notes ({given}/SKILL.md): Writes release" in first.text
    assert "Start with" not in first.text and "Loses" not in first.text
    for words, result in zip(("the imports", "the fixes", "Be brief."), second.results, strict=True):
        assert words in result
    assert "left out" not in log(done)


@pytest.mark.parametrize(
    "content",
    [
        NOTES.replace("\n", "\r\n").encode("utf-8-sig"),
        NOTES.encode("utf-16"),
        NOTES.replace(" ", "\xa0").encode(),
        NOTES.replace("Writes release", ">-\n  Writes\n  release").encode(),
        NOTES.replace("Writes release notes.", '"Writes release notes."').encode(),
        NOTES.replace("notes.\n", "notes. Use when: a release is due\n").encode(),
        NOTES.replace("name: notes\n", "metadata:\n  name: other\n").encode(),
    ],
    ids=["bom-crlf", "utf-16", "no-break-spaces", "folded", "quoted", "bare-colon", "no-name"],
)
@pytest.mark.parametrize("name", ["SKILL.md", "skill.md"])
async def test_a_skill_is_read_as_people_save_it(data, model, content, name):
    (data / "skills/notes").mkdir(parents=True)
    (data / "skills/notes" / name).write_bytes(content)
    server = model(["Done."])
    await begin(data, job({}))
    assert f"- notes (inputs/.skills/notes/{name}): Writes release notes." in server.requests[0].text


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"SKILL.md": "# Only a title"}, "must start with YAML"),
        ({"SKILL.md": "---\nname: bad\n---\n"}, "no description"),
        ({"SKILL.md": "---\n[unclosed\n---\n"}, "is not YAML"),
        ({"SKILL.md": NOTES, **{f"assets/{n}": "" for n in range(2001)}}, "limit of 2,000 files"),
    ],
)
async def test_a_bad_skill_is_named_and_the_others_work(data, model, files, why):
    write(data / "skills/bad", files)
    write(data / "skills/notes", {"SKILL.md": NOTES})
    server = model(["Done."])
    done = await begin(data, job({}))
    assert done.status == "completed"
    assert "- notes (" in server.requests[0].text and "skills/bad" not in server.requests[0].text
    (problem,) = Squad(data).skill_problems(done.id)
    assert problem.startswith("The skill skills/bad") and why in problem and problem in log(done)


async def test_a_skill_brings_no_secret_and_nothing_from_outside(data, model, tmp_path):
    write(tmp_path, {"installed/SKILL.md": NOTES, "installed/.env": "KEY=1", "private": "Private."})
    (tmp_path / "installed/leak").symlink_to(tmp_path / "private")
    (data / "skills").mkdir(parents=True)
    (data / "skills/notes").symlink_to(tmp_path / "installed")
    project = repository(tmp_path / "repo", {".agents/skills/README.md": "Ours."})
    (project / ".agents/skills/outer").symlink_to(tmp_path / "installed")
    server = model(["Done."])
    done = await begin(data, job({}), project=project)
    assert [each.name for each in (folder(done, "a") / "inputs/.skills/notes").iterdir()] == ["SKILL.md"]
    assert "outer/SKILL.md" not in server.requests[0].text and "leads out of the project" in log(done)


async def test_a_skills_script_runs_and_cannot_be_changed(data, model, confined):
    write(data / "skills/notes", {"SKILL.md": NOTES, "scripts/go": "#!/bin/sh\necho It ran."})
    (data / "skills/notes/scripts/go").chmod(0o755)
    server = model([sh("inputs/.skills/notes/scripts/go", "echo x > inputs/.skills/notes/SKILL.md"), "Done."])
    done = await begin(data, job({"bash_permission": "allow"}))
    assert "It ran." in server.requests[1].results[0]
    assert (folder(done, "a") / "inputs/.skills/notes/SKILL.md").read_text() == NOTES


async def test_allowed_tools_grants_nothing(data, model):
    write(data / "skills/notes", {"SKILL.md": NOTES})
    model([calls(read("inputs/.skills/notes/SKILL.md")), sh("ls")])
    assert asked(await begin(data, job({"bash_permission": "ask"}))).command == "ls"
