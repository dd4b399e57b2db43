"""Input at a limit is taken. Past it, even far past the memory there is, it is refused by name."""

import json
import os
import zipfile
from pathlib import Path

import pytest

from squad_core.model import limits
from squad_core.model.limits import MB
from tests.runs import blueprint, step

HUGE = 8192 * MB
READERS = [("role", "add", "-f"), ("blueprint", "add"), ("workflow", "validate")]
ONE_STEP = blueprint([step("a")])


def sparse(path, size):
    path.touch()
    os.truncate(path, size)
    return path


def refused(result, limit):
    return result.code == 2 and limit in result.err


def test_a_goal_has_1_mb(capped, job, tmp_path):
    (tmp_path / "goal").write_text("word " * (MB // 5) + "s")
    with open(tmp_path / "goal") as full, open(sparse(tmp_path / "huge", HUGE)) as huge:
        assert capped(*job(ONE_STEP), "-", stdin=full).code == 0
        assert refused(capped(*job(ONE_STEP), "-", stdin=huge), "The goal is larger than the limit of 1 MB")


def test_a_blueprint_has_20_000_steps(capped, tmp_path):
    def add(count):
        (tmp_path / "job.json").write_text(json.dumps(blueprint([step(f"s{n}") for n in range(count)])))
        return capped("blueprint", "add", "job.json")

    assert add(limits.STEPS).code == 0
    assert refused(add(limits.STEPS + 1), "limit of 20,000")


@pytest.mark.parametrize("command", [*READERS, ("eval",)], ids=lambda words: words[0])
def test_a_huge_definition_is_refused_unread(capped, tmp_path, command):
    sparse(tmp_path / "big.json", HUGE)
    assert refused(capped(*command, "big.json"), "big.json is larger than the limit of 10 MB")


def test_a_definition_has_10_mb(capped, tmp_path):
    def add(size):
        (tmp_path / "role.json").write_text('{"key": "writer"}'.ljust(size))
        return capped("role", "add", "-f", "role.json")

    assert add(limits.DEFINITION_BYTES).code == 0
    assert refused(add(limits.DEFINITION_BYTES + 1), "limit of 10 MB")


def leaving(script):
    return blueprint([step("a")], {"key": "worker", "backend": "command", "command": ["sh", "-c", script]})


def test_a_control_file_has_1_mb(capped, job):
    full = capped(*job(leaving(f"printf %-{MB}s '{{}}' > fields.json; echo done")), "Work")
    huge = capped(*job(leaving(f"truncate -s {HUGE} fields.json; echo done")), "Work")
    assert full.code == 0
    assert huge.code == 1 and "fields.json is over the limit of 1 MB" in huge.out


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def test_json_is_100_deep(capped, job, tmp_path):
    full, over = (leaving(f"echo '{nested(depth)}' > fields.json; echo done") for depth in (100, 101))
    assert capped(*job(full), "Work").code == 0
    assert "fields.json nests JSON deeper than the limit of 100" in capped(*job(over), "Work").out
    (tmp_path / "deep.json").write_text(nested(1_000_000))
    assert refused(capped("blueprint", "add", "deep.json"), "deeper than the limit of 100")


def test_a_material_over_200_mb_is_refused_before_there_is_a_run(capped, job, tmp_path, data):
    sparse(tmp_path / "big.txt", limits.MATERIAL_BYTES + 1)
    result = capped(*job(ONE_STEP), "Work", "--materials", "big.txt", cap_mb=200)
    assert refused(result, "big.txt is larger than the limit of 200 MB")
    assert not os.listdir(data / "runs")


def test_a_text_as_large_as_the_memory_is_read(capped, job, tmp_path):
    with open(tmp_path / "big.txt", "wb") as file:
        file.writelines([b"A line of text.\n" * (MB // 16)] * (limits.MATERIAL_BYTES // MB))
    result = capped(*job(ONE_STEP), "Work", "--materials", "big.txt", cap_mb=200)
    assert (result.code, "gave no text" in result.err) == (0, False)


def test_a_document_that_does_not_fit_in_memory_is_named(capped, job, tmp_path):
    sparse(tmp_path / "big.docx", limits.MATERIAL_BYTES)
    result = capped(*job(ONE_STEP), "Work", "--materials", "big.docx", cap_mb=200)
    assert "big.docx gave no text. There is not enough memory" in result.err


def test_a_material_that_unpacks_to_over_200_mb_gives_no_text(capped, job, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "big.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as part,
    ):
        part.writelines([bytes(MB)] * 201)
    result = capped(*job(ONE_STEP), "Work", "--materials", "big.docx", cap_mb=200)
    assert result.code == 0
    assert "big.docx gave no text. Unpacked, it is larger than the limit of 200 MB" in result.err


def test_over_10_000_materials_are_refused(capped, job, tmp_path):
    (tmp_path / "many").mkdir()
    one = sparse(tmp_path / "one", 1)
    for number in range(limits.MATERIALS + 1):
        os.link(one, tmp_path / f"many/{number}")
    assert refused(capped(*job(ONE_STEP), "Work", "--materials", "many"), "limit of 10,000 files")


def test_an_output_larger_than_memory_reaches_the_deliverable_whole(capped, job):
    """LIMITS_OUTPUT_MB=1024 runs it at full size."""
    size = int(os.environ.get("LIMITS_OUTPUT_MB", 120)) * MB
    loud = {"key": "loud", "backend": "command", "command": ["sh", "-c", f"yes $(seq 100) | head -c {size}"]}
    reader = {"key": "reader", "backend": "command", "command": ["sh", "-c", "cp inputs/a/output.md ."]}
    plan = blueprint([step("a", "loud"), step("b", "reader")], loud, reader)
    run = capped(*job(plan), "Work", "--json", cap_mb=120).json
    assert run["status"] == "completed", run["reason"]
    folder = Path(run["folder"])
    assert (folder / run["steps"][1]["folder"] / "TASK.md").stat().st_size < MB
    assert (folder / "journal.jsonl").stat().st_size < MB
    assert Path(run["deliverable"]).stat().st_size >= size
    assert capped("runs", "verify", run["id"], cap_mb=120).code == 0
