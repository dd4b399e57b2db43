import pytest

from squad_core.config.registry import Registry
from squad_core.model.errors import InvalidInput, NotFound
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "roles.d"


@pytest.fixture
def roles(folder):
    return Registry(folder, Role, "role")


def test_nothing_exists_until_the_first_put(roles, folder):
    assert roles.list() == ((), ())
    assert not folder.exists()
    roles.put(Role(key="研究员"))
    assert (folder / "研究员.json").read_text() == '{\n  "key": "研究员"\n}\n'
    roles.remove("研究员")
    assert roles.list() == ((), ())


def test_whether_a_role_names_its_backend_survives(tmp_path):
    blueprints = Registry(tmp_path, Blueprint, "blueprint")
    blueprints.put(Blueprint(key="b", roles=(Role(key="x"), Role(key="y", backend="agent-native"))))
    assert [role.names_backend for role in blueprints.get("b").roles] == [False, True]


def test_a_broken_file_hides_no_other_and_can_be_removed(roles, folder):
    roles.put(Role(key="b"))
    (folder / "a.JSON").write_text('{"key": "a"}')
    (folder / "broken.json").write_text("{")
    (folder / "copy.json").write_text('{"key": "c", "colour": 1}')
    (folder / "._b.json").write_bytes(b"\0")
    items, (broken, copy) = roles.list()
    assert [role.key for role in items] == ["a", "b"]
    assert "broken.json is not valid JSON" in broken
    assert "copy.json" in copy and "colour" in copy
    with pytest.raises(InvalidInput, match="not valid JSON"):
        roles.get("broken")
    roles.remove("broken")
    roles.remove("copy")
    assert roles.list() == (items, ())


def test_put_replaces_a_file_whatever_the_case_of_its_name(roles, folder):
    folder.mkdir()
    (folder / "Writer.JSON").write_text('{"key": "writer"}')
    roles.put(Role(key="writer", name="new"))
    assert roles.list() == ((Role(key="writer", name="new"),), ())


def test_two_files_for_one_key_are_both_reported(roles, folder):
    roles.put(Role(key="a"))
    if (folder / "a.JSON").exists():
        pytest.skip("this file system ignores letter case")
    (folder / "a.JSON").write_text('{"key": "a", "name": "other"}')
    assert roles.list().items == ()
    for act in (roles.get, roles.remove):
        with pytest.raises(InvalidInput, match="Keep one"):
            act("a")


def test_keys_that_differ_only_in_case_are_refused(roles):
    roles.put(Role(key="writer"))
    with pytest.raises(InvalidInput, match="letter case"):
        roles.put(Role(key="Writer"))
    for act in (roles.get, roles.remove):
        for key in ("Writer", "writr"):
            with pytest.raises(NotFound, match="Did you mean 'writer'"):
                act(key)


def test_a_key_is_never_a_path(roles, tmp_path):
    roles.put(Role(key="a"))
    (tmp_path / "outside.json").write_text('{"key": "outside"}')
    for act in (roles.get, roles.remove):
        with pytest.raises(NotFound):
            act("../outside")
    with pytest.raises(InvalidInput, match="no slash"):
        roles.put(Role(key="a").but(key="../outside"))


def test_a_file_may_have_any_name(roles, folder):
    folder.mkdir()
    (folder / "editor.json").write_text('{"key": "writer"}')
    assert roles.get("writer").key == "writer"
    roles.put(Role(key="writer", name="new"))
    roles.put(Role(key="editor"))
    assert roles.list() == ((Role(key="editor"), Role(key="writer", name="new")), ())
    roles.remove("editor")
    assert [file.name for file in folder.iterdir()] == ["editor.json"]
    assert roles.get("writer").name == "new"


def test_two_files_of_any_names_with_one_key_are_both_named(roles, folder):
    roles.put(Role(key="writer"))
    (folder / "my copy.json").write_text('{"key": "writer"}')
    for act in (roles.get, roles.remove, lambda key: roles.put(Role(key=key))):
        with pytest.raises(InvalidInput, match=r"my copy\.json names the same key as writer\.json"):
            act("writer")
    roles.remove("my copy")
    assert roles.get("writer").key == "writer"
