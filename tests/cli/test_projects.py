"""Runs are listed by their project, with whether their patch was applied."""

import json

import pytest

from tests.project_runs import ASKS, EDITS, PLAIN, project


@pytest.fixture
def runs(started, tmp_path):
    shop, blog = project(tmp_path / "code" / "Shop"), project(tmp_path / "code" / "博客 site")
    return started(EDITS, "--project", shop), started(ASKS, "--project", blog), started(PLAIN)


def test_a_project_is_named_by_its_name_or_a_folder(cli, runs, tmp_path, monkeypatch):
    shop, blog, plain = runs
    (tmp_path / "link").symlink_to(tmp_path / "code" / "Shop")
    monkeypatch.chdir(tmp_path / "code" / "Shop" / "src")
    expected = {
        "shop": [shop],
        "博客 site": [blog],
        ".": [shop],
        f"{tmp_path}/link/": [shop],
        "../..": [blog, shop],
        "Sho": [],
        f"{tmp_path}/code/Sho": [],
    }
    listed = {name: cli("runs", "list", "--project", name, "--json").json for name in expected}
    assert {name: [each["id"] for each in found] for name, found in listed.items()} == expected
    assert [each["id"] for each in cli("runs", "list", "--json").json] == [plain, blog, shop]
    assert cli("runs", "list", "--project", "nope").out == "No run is on the project nope.\n"
    assert cli("runs", "list", "--project", "").code == 2


def test_gates_name_their_project_and_are_filtered_by_it(cli, runs, tmp_path):
    assert f"Project: {tmp_path}/code/博客 site" in cli("runs", "pending").out
    assert cli("runs", "pending", "--project", "shop", "--json").json == []
    assert [each["run_id"] for each in cli("runs", "pending", "--project", "博客 site", "--json").json] == [
        runs[1]
    ]


def test_a_patch_is_marked_until_it_is_applied(cli, runs):
    assert [each["unapplied"] for each in cli("runs", "list", "--json").json] == [False, False, True]
    row = cli("runs", "list").out.splitlines()[-1]
    assert "completed (not applied)" in row and "Shop" in row
    assert cli("runs", "apply", runs[0]).code == 0
    assert "not applied" not in cli("runs", "list").out


def test_a_summary_from_before_projects_were_named_gets_its_project(cli, runs, data):
    folder = data / "runs" / runs[0]
    (folder / "project").mkdir(exist_ok=True)
    summary = json.loads((folder / "workspace.json").read_text())
    del summary["project"], summary["has_patch"]
    (folder / "workspace.json").write_text(json.dumps(summary))
    assert [each["unapplied"] for each in cli("runs", "list", "--project", "shop", "--json").json] == [True]
    assert json.loads((folder / "workspace.json").read_text())["has_patch"]
