"""A review of a real branch, and a model that fixes what it found."""

import json

from tests.model_server import calls
from tests.repositories import BUGGY, FIXED, TESTS, git, repository, write
from tests.runs import blueprint, scripted, step

FOUND = [
    {"location": "calc.py:5", "issue": "one is not documented", "severity": "critical"},
    {"location": "calc.py:2", "issue": "add subtracts", "severity": "high", "suggestion": "Use a plus."},
    {"location": "test_calc.py:4-5", "issue": "No test of negative numbers", "severity": "low"},
]
"""The first is refuted, so the report has the others as 1 and 2."""


def branched(folder):
    """A repository on a branch whose one commit brings in a bug."""
    repository(folder, {"calc.py": FIXED, "test_calc.py": TESTS})
    git(folder, "switch", "-c", "faster")
    write(folder, {"calc.py": BUGGY})
    git(folder, "commit", "-a", "-m", "Speed up add", "-m", "减法更快 {braces}")
    return folder


def review_plan(found=FOUND, verdicts=("FAIL", "PASS", "PASS")):
    finder = scripted("worker", json.dumps(found), tool_profile="read")
    replies = (f"I read it.\nVERDICT: {each}" for each in verdicts)
    options = {"review_verify_role": "checker", "max_parallel": 1}
    return blueprint(
        [step("look")],
        finder,
        scripted("checker", *replies, tool_profile="read"),
        topology="review",
        options=options,
    )


async def review(squad, project, plan=None, **options):
    options = {"diff": "main...HEAD"} | options
    started = await squad.start("Review it", blueprint=plan or review_plan(), project=project, **options)
    return await squad.wait(started)


def fixes(request):
    """The script of a model that puts the plus back."""
    edit = ("edit_file", {"path": "calc.py", "old_str": "a - b", "new_str": "a + b"})
    return "Fixed." if request.results else calls(edit)
