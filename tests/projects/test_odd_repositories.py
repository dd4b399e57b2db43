"""Any repository can be copied, and a new branch holds what `git add` would have stored."""

import os

import pytest

from squad_core import projects
from squad_core.model.errors import Refused
from tests.repositories import commit, contents, git, repository, write

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
ODD = [
    '"quoted"',
    " space ",
    "-dash",
    "new\nline",
    "tab\t",
    "back\\slash",
    ":(top)*",
    os.fsdecode(b"caf\xe9"),
]


@pytest.mark.parametrize("state", ["folder", "no commits", "committed"])
@pytest.mark.parametrize(
    "files",
    [{"__init__.py": "", "b.py": "b"}, {"a": "", "b/c": ""}, {}, dict.fromkeys(ODD, "x"), {"CLAUDE.md": "c"}],
)
def test_an_odd_project_is_copied_and_takes_its_patch(tmp_path, copy_of, files, state):
    (source := tmp_path / "source").mkdir()
    write(source, files)
    if "CLAUDE.md" in files:
        (source / "AGENTS.md").symlink_to("CLAUDE.md")
    if state != "folder":
        git(source, "init")
    if state == "committed":
        git(source, "add", "-A")
        git(source, "commit", "--quiet", "--allow-empty", "-m", "Work")
    copy = copy_of(source)
    assert contents(copy.folder) == contents(source)
    write(copy.folder, {"0/__init__.py": "", "0/new.py": "new", **dict.fromkeys(files, "changed")})
    if state == "committed":
        copy.apply("fix")
    copy.apply()
    assert contents(source) == contents(copy.folder)
    if state == "committed":
        git(source, "add", "-A")
        assert git(source, "write-tree") == git(source, "rev-parse", "fix^{tree}")


def assert_branch_is_as_added(copy):
    source = copy.source
    before = contents(source), (source / ".git/index").read_bytes()
    copy.apply("fix")
    assert (contents(source), (source / ".git/index").read_bytes()) == before
    copy.apply()
    git(source, "add", "-A")
    assert git(source, "write-tree") == git(source, "rev-parse", "fix^{tree}")


@pytest.mark.parametrize(
    ("attributes", "settings", "codec"),
    [
        ("*.txt filter=own", {"filter.own.clean": ROT13, "filter.own.smudge": ROT13}, "utf-8"),
        ("*.txt filter=own", {"filter.own.clean": "sha1sum"}, "utf-8"),
        ("", {"core.autocrlf": "true"}, "utf-8"),
        ("", {"core.autocrlf": "input"}, "utf-8"),
        ("*.txt text eol=crlf", {}, "utf-8"),
        ("*.txt ident", {}, "utf-8"),
        ("*.txt working-tree-encoding=UTF-16", {}, "utf-16"),
        ("", {"core.fileMode": "false"}, "utf-8"),
        ("", {}, "utf-8"),
    ],
)
def test_a_branch_holds_what_git_add_would_store(source, copy_of, attributes, settings, codec):
    def text(word):
        return f"$Id: 1 $\r\n{word}\r\n".encode(codec)

    for name, value in settings.items():
        git(source, "config", name, value)
    old = {"a.txt": text("old"), "gone.txt": text("gone"), "src/c.txt": text("c")}
    commit(source, {".gitattributes": attributes, **old})
    copy = copy_of(source)
    write(copy.folder, {"a.txt": text("changed"), "new/d.txt": text("new")})
    (copy.folder / "gone.txt").unlink()
    (copy.folder / "src/c.txt").chmod(0o755)
    assert_branch_is_as_added(copy)


def test_crlf_that_is_already_committed_stays(source, copy_of):
    commit(source, {"a.txt": "one\r\n"})
    git(source, "config", "core.autocrlf", "true")
    copy = copy_of(source)
    write(copy.folder, {"a.txt": "two\r\n"})
    assert_branch_is_as_added(copy)


def test_the_users_own_filter_and_the_patchs_own_attributes_count(source, copy_of, tmp_path, monkeypatch):
    write(tmp_path, {"gitconfig": f'[filter "own"]\nclean = {ROT13}\n'})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    write(source, {".git/hooks/post-index-change": f"#!/bin/sh\ntouch {tmp_path}/hooked\n"})
    (source / ".git/hooks/post-index-change").chmod(0o755)
    copy = copy_of(source / "src")
    write(copy.folder, {".gitattributes": "*.key filter=own\n", "a.key": "secret\n"})
    copy.apply("fix")
    assert not (tmp_path / "hooked").exists()
    assert git(source, "show", "fix:src/a.key") == "frperg\n"
    plain = git(source, "hash-object", "--no-filters", copy.folder / "a.key")
    assert plain not in git(source, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")


def test_a_filter_kept_in_the_project_runs_as_the_operator_has_it(source, copy_of):
    git(source, "config", "filter.own.clean", "sh src/clean.sh")
    commit(source, {"src/clean.sh": ROT13, ".gitattributes": "*.key filter=own"})
    copy = copy_of(source)
    write(copy.folder, {"src/clean.sh": "cat", "src/a.key": "secret"})
    copy.apply("fix")
    assert (git(source, "show", "fix:src/a.key"), git(source, "show", "fix:src/clean.sh")) == (
        "frperg",
        "cat",
    )


def test_a_required_filter_that_fails_makes_no_branch(source, copy_of):
    commit(source, {".gitattributes": "*.key filter=own"})
    git(source, "config", "filter.own.clean", "false")
    git(source, "config", "filter.own.required", "true")
    copy = copy_of(source)
    write(copy.folder, {"a.key": "secret"})
    with pytest.raises(Refused, match=r"no branch was made.*a\.key"):
        copy.apply("fix")
    assert not git(source, "branch", "--list", "fix")


def test_a_crlf_checkout_that_changed_since_still_takes_the_branch_once(source, copy_of):
    git(source, "config", "core.autocrlf", "true")
    commit(source, {"a.txt": "two\r\n"})
    copy = copy_of(source)
    write(copy.folder, {"a.txt": "three\r\n"})
    write(source, {"a.txt": "mine\r\n"})
    copy.apply("fix")
    git(source, "reset", "--hard", "fix")
    assert (source / "a.txt").read_bytes() == b"three\r\n"
    assert projects.is_applied(copy.project, copy.patch(), "again")


def test_a_branch_from_a_sparse_checkout_keeps_what_is_not_checked_out(source, copy_of):
    commit(source, {"docs/d.md": "d"})
    git(source, "sparse-checkout", "set", "--cone", "--sparse-index", "src")
    copy = copy_of(source)
    assert contents(copy.folder) == contents(source)
    write(copy.folder, {"src/b.py": "b = 2\n", "other/new.py": "new"})
    copy.apply("fix")
    assert git(source, "diff", "--name-status", "main", "fix") == "A\tother/new.py\nM\tsrc/b.py\n"


def test_a_branch_keeps_a_submodule_and_takes_no_file_inside_it(source, copy_of, tmp_path):
    git(source, "submodule", "add", repository(tmp_path / "inner", {"__init__.py": "", "x": "x"}), "0lib")
    copy = copy_of(commit(source, {}))
    write(copy.folder, {"a.txt": "two\n"})
    copy.apply("fix")
    assert git(source, "diff", "--name-only", "main", "fix") == "a.txt\n"
    write(copy.folder, {"0lib/new": "new"})
    with pytest.raises(Refused, match="0lib/new"):
        copy.apply("other")
