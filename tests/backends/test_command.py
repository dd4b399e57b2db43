import pytest

from squad_core.backends import command
from squad_core.model.outcomes import Done
from squad_core.model.providers import ProviderSettings
from squad_core.model.settings import Settings


def shell(script):
    return {"command": ["sh", "-c", script]}


async def test_it_reads_the_task_and_its_output_becomes_output_md(bench):
    script = (
        "cat; echo $AGENT_SQUAD_RUN $AGENT_SQUAD_STEP $AGENT_SQUAD_ROLE $AGENT_SQUAD_ATTEMPT; echo hm >&2"
    )
    assert await bench.run(command.run, shell(script)) == Done()
    assert bench.read("output.md") == "".join(bench.logged("text")) == "Write the 简报.r1 draft writer 1\n"
    assert bench.logged("stderr") == ["hm\n"]
    assert {each.name for each in bench.folder.iterdir()} == {
        "TASK.md",
        "inputs",
        "execution.log",
        "output.md",
    }


async def test_a_written_output_md_wins(bench):
    await bench.run(command.run, shell("echo chatter; echo mine > output.md"))
    assert bench.read("output.md") == "mine\n"
    assert not list(bench.root.rglob("*.stdout"))


async def test_large_output_arrives_whole(bench):
    await bench.run(command.run, shell("yes 一二三 | head -n 300000"))
    assert bench.read("output.md") == "一二三\n" * 300_000
    assert "\ufffd" not in bench.read("execution.log")


@pytest.mark.parametrize(
    ("ending", "said", "transient"),
    [("exit 75", "code 75", True), ("exit 3", "code 3", False), ("kill -9 $$", "signal 9", False)],
)
async def test_a_failure_quotes_the_end_of_the_error_output(bench, ending, said, transient):
    failed = await bench.run(command.run, shell(f"echo half; seq 9000 >&2; echo boom >&2; {ending}"))
    assert (said in failed.reason, failed.reason.endswith("boom"), failed.transient) == (
        True,
        True,
        transient,
    )
    assert len(failed.reason) < 1200
    assert not (bench.folder / "output.md").exists()


@pytest.mark.parametrize(
    ("program", "cause"), [("no-such", "not found on PATH"), ("./no", "not found at"), ("./TASK.md", "chmod")]
)
async def test_a_program_that_cannot_start_names_the_cause(bench, program, cause):
    assert cause in (await bench.run(command.run, {"command": [program]})).reason


async def test_no_key_or_token_is_inherited(bench, monkeypatch):
    for name in ("AGENT_SQUAD_LLM_API_KEY", "AGENT_SQUAD_TOKEN", "AGENT_SQUAD_AGENT_TOKEN"):
        monkeypatch.setenv(name, f"hush-{name}")
    monkeypatch.setenv("OTHER_NAME", "hush-provider")
    monkeypatch.setenv("KEPT", "yes")
    settings = Settings(
        providers={"p": ProviderSettings(base_url="http://127.0.0.1/v1", api_key="hush-provider")}
    )
    await bench.run(command.run, {"command": ["env"]}, settings=settings)
    assert "KEPT=yes" in bench.read("output.md")
    assert "hush" not in bench.read("output.md")


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
@pytest.mark.parametrize("ending", ["", "> output.md", "> Output.MD"])
async def test_output_in_another_encoding_or_letter_case_reads_the_same(bench, tmp_path, encoding, ending):
    (tmp_path / "text").write_bytes("# 市场\r\n".encode(encoding))
    await bench.run(command.run, shell(f"cat {tmp_path}/text {ending}"))
    assert bench.read("output.md") == "# 市场\n"
    assert any("read as GBK" in each for each in bench.logged("status")) is (encoding == "gbk")


@pytest.mark.parametrize("content", [b"a\0\xff", "市场价".encode()[:8]])
async def test_output_that_is_not_text_or_is_cut_short_is_kept_as_it_is(bench, tmp_path, content):
    (tmp_path / "text").write_bytes(content)
    await bench.run(command.run, shell(f"cat {tmp_path}/text"))
    assert (bench.folder / "output.md").read_bytes() == content
