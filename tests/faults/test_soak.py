import subprocess
import sys


def test_a_short_soak_loses_repeats_and_approves_nothing(pytestconfig):
    command = [sys.executable, "-m", "tests.faults.soak", "40", "8"]
    soak = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=300)
    assert (soak.returncode, soak.stderr) == (0, "")
    assert "8 races" in soak.stdout and "steered runs" in soak.stdout and "grouped answers" in soak.stdout
