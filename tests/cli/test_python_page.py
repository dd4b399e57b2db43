import re
import subprocess
import sys
from pathlib import Path


def test_the_example_in_the_docs_prints_what_they_say(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    example, printed = re.findall(r"```(?:python|text)\n(.*?)```", page, re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert (done.stdout, done.stderr) == (printed, "")
