import json
import subprocess
import sys

import pytest

from tests.cli.conftest import COMMAND, Result

CAP_MB = 400


@pytest.fixture
def capped(tmp_path):
    """Runs a command in `tmp_path`, in a process whose address space is capped. macOS has no such cap."""
    if sys.platform != "linux":
        pytest.skip("needs ulimit -v")

    def call(*arguments, stdin=subprocess.DEVNULL, cap_mb=CAP_MB):
        # glibc would reserve 64 MB of addresses for each thread, and use next to none of them.
        shell = ["sh", "-c", f'ulimit -v {cap_mb * 1024}; MALLOC_ARENA_MAX=1 exec "$@"', "sh"]
        done = subprocess.run(
            [*shell, *COMMAND, *arguments],
            cwd=tmp_path,
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    return call


@pytest.fixture
def job(data):
    """Registers a blueprint, and gives the arguments that run it."""

    def register(plan):
        (data / "blueprints.d").mkdir(parents=True, exist_ok=True)
        (data / "blueprints.d" / "job.json").write_text(json.dumps(plan))
        return "run", "--task-key", "job", "--option", "retry_delay_s=0"

    return register
