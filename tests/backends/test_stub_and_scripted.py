import inspect
import json
import pkgutil

import pytest

from squad_core.backends import scripted, stub
from squad_core.model.errors import InvalidInput
from squad_core.model.outcomes import Done, Failed
from squad_core.model.plugins import BACKENDS
from squad_core.model.text import Language, headings
from squad_core.model.usage import Usage


@pytest.mark.parametrize("target", [BACKENDS[name].run for name in BACKENDS.names()])
def test_every_built_in_name_leads_to_a_backend(target):
    assert inspect.iscoroutinefunction(pkgutil.resolve_name(target))


@pytest.mark.parametrize(("language", "word"), [(Language.EN, "Placeholder"), (Language.ZH, "占位")])
async def test_the_stub_says_what_it_is_under_the_templates_headings(bench, language, word):
    done = await bench.run(stub.run, template="# Summary\ntext\n## 风险\n", language=language)
    assert word in done.output
    assert headings(done.output) == ["# Summary", "## 风险"]


async def test_the_stub_writes_the_least_answer_of_its_topology(bench):
    assert await bench.run(stub.run, placeholder={"output.md": "PASS", "a.json": "{}"}) == Done(output="PASS")
    assert bench.read("a.json") == "{}"


@pytest.mark.parametrize(("turn", "output"), [(0, "a"), (1, "else"), (2, "z"), (9, "z")])
async def test_each_turn_plays_its_reply_and_the_last_repeats(bench, turn, output):
    replies = [
        {"output": "a", "when": "简报"},
        {"when": "no", "otherwise": {"output": "else"}},
        {"output": "z"},
    ]
    assert await bench.run(scripted.run, {"replies": replies}, turn=turn) == Done(output=output)


async def test_a_reply_streams_writes_and_spends(bench):
    reply = {"output": "一二三四五六", "delay_s": 0.3, "files": {"a/b.txt": "x", "fields.json": {"n": 1}}}
    await bench.run(scripted.run, {"replies": [reply | {"usage": {"input_tokens": 3}}]})
    assert "".join(bench.logged("text")) == "一二三四五六"
    assert (bench.read("a/b.txt"), json.loads(bench.read("fields.json"))) == ("x", {"n": 1})
    assert bench.spent == [("scripted", Usage(input_tokens=3))]


async def test_a_script_can_fail_and_an_empty_one_says_so(bench):
    failed = await bench.run(scripted.run, {"replies": [{"error": "down", "transient": True}]})
    assert failed == Failed(reason="down", transient=True)
    assert "no replies" in (await bench.run(scripted.run)).reason


async def test_a_reply_cannot_write_outside_its_folder(bench):
    with pytest.raises(InvalidInput, match="leads out"):
        await bench.run(scripted.run, {"replies": [{"files": {"../x": "x"}}]})
    assert not (bench.folder.parent / "x").exists()
