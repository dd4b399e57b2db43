import os

from squad_core.processes.child import connect


def talk(tmp_path, script, stderr=lambda piece: None):
    return connect(
        ["sh", "-c", script], folder=tmp_path, environment=os.environ, lock=tmp_path / "lock", stderr=stderr
    )


async def test_a_program_answers_and_then_sees_the_end_of_its_input(tmp_path):
    complaints = []
    async with talk(tmp_path, "cat; echo bye >&2; exit 4", complaints.append) as child:
        for line in (b"one\n", b"x" * 500_000 + b"\n"):
            child.writer.write(line)
            await child.writer.drain()
            assert await child.reader.readline() == line
    assert (await child.exited, complaints) == (4, [b"bye\n"])


async def test_the_end_of_a_program_is_the_end_of_its_output(tmp_path):
    async with talk(tmp_path, "echo last") as child:
        assert await child.reader.read() == b"last\n"


async def test_a_program_that_reads_nothing_is_ended(tmp_path):
    async with talk(tmp_path, "exec sleep 600") as child:
        child.writer.write(b"x" * 1_000_000)
    assert await child.exited < 0
