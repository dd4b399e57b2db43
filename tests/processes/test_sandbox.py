import asyncio
import os
import shutil
import socket
import tempfile
import venv
from pathlib import Path

import pytest

from squad_core.model.projects import Project
from squad_core.model.settings import Sandbox, Settings
from squad_core.processes import sandbox
from squad_core.processes.child import Capture


class Machine:
    def __init__(self, root, data):
        self.root, self.data, self.tree = root, data, root / "home" / "tree"
        self.folder, self.copy = data / "run" / "step", data / "run" / "project"
        for each in (self.tree, self.folder, self.copy):
            each.mkdir(parents=True, exist_ok=True)
        (data / "journal").write_text("hush")
        (root / "home" / "key").write_text("hush")

    async def run(self, script, *, project=False, writable=True, read_paths=(), confined=True, **settings):
        place = sandbox.SandboxSpec(
            self.folder,
            Project(path=str(self.tree), base="") if project else None,
            self.copy if project else None,
            writable,
            (),
            self.data,
            Settings(sandbox=Sandbox(read_paths=[str(each) for each in read_paths], **settings)),
        )
        said = Capture(10_000)
        code = await sandbox.run(
            ["sh", "-c", script], place, lock=self.root / "lock", output=said, confined=confined
        )
        return code, said.text()


@pytest.fixture
def machine(tmp_path, monkeypatch, confined):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return Machine(tmp_path, tmp_path / "data")


async def test_both_streams_come_in_order_with_the_exit_code(machine):
    assert await machine.run("pwd; echo b >&2; echo c; exit 3") == (3, f"{machine.folder}\nb\nc\n")


async def test_the_data_and_home_directories_stay_hidden_under_a_bound_folder(machine):
    (machine.root / "open").write_text("shown")
    script = f"cd {machine.root}; cat open data/journal home/key; touch new data/run/step/mine"
    _, said = await machine.run(script, read_paths=[machine.root, machine.data / "journal"])
    assert "shown" in said and "hush" not in said
    assert (machine.folder / "mine").exists() and not (machine.root / "new").exists()


@pytest.mark.parametrize("writable", [True, False])
async def test_a_data_directory_inside_the_project_is_hidden_and_leaves_no_file(machine, writable):
    machine = Machine(machine.root, machine.tree / ".squad")
    assert await machine.run(
        "find . -type f -not -path '*/project.local/*' -not -path '*/cache/*'; touch .squad/run/step/mine",
        project=True,
        writable=writable,
    ) == (0, "")
    assert (machine.folder / "mine").exists()
    assert list(machine.copy.rglob("*")) == [machine.copy / ".squad"]


async def test_the_system_is_read_only_and_little_of_etc_is_there(machine):
    script = "for p in /usr /etc / /proc/sys/kernel/hostname; do test -w $p && echo $p; done; ls /etc/shadow"
    code, said = await machine.run(script + " 2>/dev/null")
    assert code and not said


async def test_an_editable_install_in_the_projects_venv_loads_the_copy(machine):
    venv.create(machine.tree / ".venv", symlinks=True)
    next(machine.tree.glob(".venv/lib/*/site-packages")).joinpath("own.pth").write_text(f"{machine.tree}/src")
    for where, word in ((machine.tree, "original"), (machine.copy, "copy")):
        (where / "src").mkdir()
        (where / "src" / "own.py").write_text(f"print({word!r})")
    _, said = await machine.run("python -c 'import own'; touch .venv/x", project=True)
    assert said == "copy\n" and not (machine.tree / ".venv" / "x").exists()
    assert await machine.run("python -c 'import own'", project=True, confined=False) == (0, "copy\n")


async def test_a_venv_that_is_a_link_works(machine):
    venv.create(machine.root / "elsewhere", symlinks=True)
    for where in (machine.tree, machine.copy):
        (where / ".venv").symlink_to(machine.root / "elsewhere")
    said = await machine.run("python -c 'import sys; print(sys.prefix)'", project=True)
    assert said == (0, f"{machine.tree}/.venv\n")


@pytest.mark.parametrize("name", [".venv", ".git"])
async def test_a_link_in_the_copy_where_something_is_mounted_shows_nothing(machine, name):
    venv.create(machine.tree / ".venv", symlinks=True)
    (machine.copy / name).symlink_to(machine.data)
    _, said = await machine.run(f"cat {name}/journal", project=True)
    assert said.startswith("cat:") and "No such file" in said


@pytest.mark.parametrize("inside", [True, False])
async def test_pytest_runs_without_a_venv_and_leaves_no_litter(machine, inside):
    (machine.copy / "test_it.py").write_text("def test_it(cache): pass")
    code, said = await machine.run("pytest -q", project=True, confined=inside)
    assert (code, "1 passed" in said) == (0, True)
    assert [each.name for each in machine.copy.iterdir()] == ["test_it.py"]


async def test_a_socket_in_a_readable_folder_cannot_be_reached(machine):
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{name}/s")
        listener.listen()
        script = f"python -c \"import socket; socket.socket(socket.AF_UNIX).connect('{name}/s')\""
        assert (await machine.run(script, confined=False))[0] == 0
        code, said = await machine.run(script, read_paths=[Path(name)])
    assert code == 1 and "Error" in said.splitlines()[-1]


async def test_a_daemon_does_not_outlive_its_command(machine):
    await machine.run(
        "touch held; setsid flock held sh -c 'touch up; sleep 600' & until [ -e up ]; do :; done"
    )
    async with asyncio.timeout(30):
        assert (await machine.run("flock held true", confined=False))[0] == 0


async def test_variables_are_set_and_path_is_added_to(machine):
    env = {
        "JOBS": 4,
        "CI": True,
        "WORDS": "a $b 'c'",
        "PATH": "/opt/x",
        "TERM": "vt100",
        "AGENT_SQUAD_STEP": "",
    }
    _, said = await machine.run(
        'echo "$JOBS $CI $WORDS $TERM $AGENT_SQUAD_STEP ${PATH%%:*}"; ls -d /', env=env
    )
    assert said == "4 true a $b 'c' vt100 step /opt/x\n/\n"


@pytest.mark.parametrize("env", [{"A=B": "x"}, {"": "x"}, {"A": "\0"}, {"A": ["x"]}])
def test_what_cannot_be_a_variable_is_refused(env):
    with pytest.raises(ValueError, match="env"):
        Sandbox(env=env)


async def test_memory_and_processes_are_limited_by_default(machine):
    show = "prlimit --data --nproc --noheadings --output HARD"
    memory, processes = (await machine.run(show))[1].split()
    assert int(memory) < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") and int(processes) <= 4096
    assert await machine.run(show, memory_mb=0, processes=0) == await machine.run(show, confined=False)
    code, said = await machine.run("python -c 'bytearray(300 << 20)'", memory_mb=200)
    assert code == 1 and "MemoryError" in said


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "$HOME", "/dev"])
async def test_no_folder_in_memory_grows_past_its_size(machine, folder):
    if not sandbox._takes_size(shutil.which("bwrap")):
        pytest.skip("This bubblewrap sets no sizes.")
    code, said = await machine.run(f"head -c 3000000 /dev/zero > {folder}/big", tmp_mb=2)
    assert code and ("Read-only" if folder == "/dev" else "No space left") in said


async def test_a_bubblewrap_that_sets_no_sizes_works(machine, monkeypatch):
    (old := machine.root / "bwrap").write_text(
        "#!/bin/sh\nfor each; do case $each in\n"
        '--size|--*overlay*) echo "bwrap: Unknown option $each" >&2; exit 1;; esac; done\n'
        f'exec {shutil.which("bwrap")} "$@"\n'
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(machine.root), prepend=os.pathsep)
    assert await machine.run("touch /dev/shm/x /tmp/x", project=True) == (0, "")


async def test_a_sandbox_that_fails_is_explained(break_sandbox):
    break_sandbox()
    problem = await sandbox.problem()
    assert "No permissions to create a namespace" in problem and "user namespaces" in problem
