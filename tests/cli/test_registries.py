import pytest

from tests.runs import blueprint, step


def test_a_role_is_added_from_flags_replaced_and_removed(cli):
    flags = ["--keywords", "调研， a b, c", "--command", "sh -c 'echo hi'", "--max-concurrent-tasks", 2]
    role = cli("role", "add", "--role", "研究员", "--bash-permission", "ask", *flags, "--json").json
    assert (role["keywords"], role["command"]) == (["调研", "a b", "c"], ["sh", "-c", "echo hi"])
    assert (role["backend"], role["bash_permission"], role["max_concurrent_tasks"]) == ("command", "ask", 2)
    assert cli("role", "list", "--json").json == [role]
    assert cli("role", "add", "--role", "研究员").out.startswith("Replaced")
    assert cli("role", "rm", "研究员").code == 0
    assert "no roles yet" in cli("role", "list").out


def test_roles_are_recommended_and_derived(cli, save):
    cli("role", "add", "-f", save({"key": "researcher", "backend": "stub", "keywords": ["调研"]}))
    cli("role", "add", "--role", "cook")
    assert cli("role", "recommend", "调研储能市场", "--json").json[0]["key"] == "researcher"
    derived = cli("role", "derive", "researcher", "analyst", "--description", "Figures", "--json").json
    assert (derived["base_role"], derived["backend"], derived["source"]) == ("researcher", "stub", "derived")


def test_a_broken_role_file_hides_no_other(cli, data):
    cli("role", "add", "--role", "cook")
    (data / "roles.d" / "torn.json").write_text("{")
    result = cli("role", "list")
    assert (result.code, "cook" in result.out, "torn.json" in result.err) == (0, True, True)


def test_a_blueprint_is_added_listed_and_removed(cli, save):
    assert cli("blueprint", "add", save(blueprint([step("a")]))).out == "Added the blueprint job.\n"
    assert cli("blueprint", "list").out.splitlines()[1].split() == ["job", "graph", "1"]
    assert cli("blueprint", "rm", "job").code == 0
    assert cli("blueprint", "list", "--json").json == []


@pytest.mark.parametrize(
    ("command", "content", "words"),
    [
        ("role add -f", '{"key": "a",}', ["definition.json", "trailing comma", "line 1"]),
        ("role add -f", {"key": "a", "keywrds": []}, ["keywrds", "'keywords'"]),
        ("role add -f", {"key": "a", "backend": "stb"}, ["'stb'", "'stub'"]),
        ("role add --model m -f", {"key": "a"}, ["whole role"]),
        ("blueprint add", blueprint([step("x", needs=["y"]), step("y", needs=["x"])]), ["cycle", "x", "y"]),
    ],
)
def test_a_bad_definition_is_explained_and_not_stored(cli, save, command, content, words):
    result = cli(*command.split(), save(content))
    assert result.code == 2
    assert all(word in result.err for word in words), result.err
    assert cli(command.split()[0], "list", "--json").json == []


def test_an_unclosed_quote_in_a_command_is_refused(cli):
    result = cli("role", "add", "--role", "a", "--command", "sh -c 'x")
    assert (result.code, "has an open quote" in result.err) == (2, True)


def test_python_takes_a_definitions_path_as_text(squad, save):
    assert squad.add_role(str(save({"key": "writer", "backend": "stub"}))).key == "writer"
