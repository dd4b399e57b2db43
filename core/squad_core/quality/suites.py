"""A project's own tests and linter: finding them, reading their reports, and comparing with the baseline."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from pydantic_core import from_json

from squad_core.model.errors import InvalidInput
from squad_core.model.limits import DEFINITION_BYTES, MATERIAL_BYTES
from squad_core.model.outcomes import CheckResult
from squad_core.model.suites import Suite, SuiteResult
from squad_core.workspace.disk import open_regular

_SIGNS = {
    Suite.PYTEST: {
        "pytest.ini": b"",
        "conftest.py": b"",
        "pyproject.toml": b"[tool.pytest",
        "setup.cfg": b"[tool:pytest]",
        "tox.ini": b"[pytest]",
    },
    Suite.RUFF: {"ruff.toml": b"", ".ruff.toml": b"", "pyproject.toml": b"[tool.ruff"},
}
_NO_BASELINE = "None passed before the run either, so the cause may lie in how the tests are set up."
_TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$|pytest\.ini$)")


def discover(project: Path) -> list[Suite]:
    """Asked before any work, so that an agent cannot turn a suite off."""
    found = [
        suite
        for suite, signs in _SIGNS.items()
        if any(
            (text := _read(project / name, DEFINITION_BYTES)) is not None and sign in text
            for name, sign in signs.items()
        )
    ]
    patterns = ("test_*.py", "*_test.py", "tests/**/test_*.py", "test/**/test_*.py")
    if Suite.PYTEST not in found and any(next(project.glob(pattern), None) for pattern in patterns):
        found.insert(0, Suite.PYTEST)
    return found


def command(suite: Suite, folder: Path) -> list[str]:
    report = folder / f"{suite}.report"
    if suite is Suite.RUFF:
        return [
            "ruff",
            "check",
            "--no-cache",
            "--no-fix",
            "--output-format=json",
            f"--output-file={report}",
            ".",
        ]
    flags = ["-q", "--tb=short", "--maxfail=0", "--continue-on-collection-errors", f"--junitxml={report}"]
    return ["python3", "-m", "pytest", "-o", "cache_dir=/tmp/.pytest_cache", *flags]


def read_report(suite: Suite, folder: Path, roots: Sequence[str], output: str) -> SuiteResult:
    """`roots` are the paths at which the project may have been seen."""
    report = _read(folder / f"{suite}.report", MATERIAL_BYTES) or b""
    with suppress(ElementTree.ParseError, ValueError, TypeError, KeyError):
        return _pytest(report, output) if suite is Suite.PYTEST else _ruff(report, roots)
    return SuiteResult(suite=suite, ran=False, output=output)


def compare(before: SuiteResult, now: SuiteResult) -> CheckResult:
    new = sorted(Counter(now.problems) - Counter(before.problems))
    lost = _lost(before, now)
    faults = [
        "" if now.ran else f"{now.suite} did not run.",
        "No tests were collected, or none passed."
        if now.ran and now.suite is Suite.PYTEST and not now.passed
        else "",
        _NO_BASELINE
        if now.suite is Suite.PYTEST and before.output and not (before.passed or now.passed)
        else "",
        f"New failures: {_some(new)}." if new else "",
        f"Passed before, and no longer run: {_some(lost)}." if lost and now.ran else "",
    ]
    old = [test for test in now.problems if test in before.problems] if now.suite is Suite.PYTEST else []
    notice = f"Tests that failed before the run and still fail: {_some(old)}." if old else ""
    fault = " ".join(filter(None, faults))
    output = f"{fault}\n{now.output}".strip() if fault else ""
    return CheckResult(name=f"{now.suite}: nothing regresses", passed=not fault, output=output, notice=notice)


def _lost(before: SuiteResult, now: SuiteResult) -> list[str]:
    """A test still runs if it moved to another file, or if its parameters differ at each run, as a time does."""
    arrived = Counter(map(_function, set(now.passed) - set(before.passed) - set(before.problems)))
    lost = []
    for test in sorted(set(before.passed) - set(now.passed) - set(now.problems)):
        arrived[_function(test)] -= 1
        if arrived[_function(test)] < 0:
            lost.append(test)
    return lost


def _function(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


def touched_tests(paths: Iterable[str]) -> str:
    """What to tell the operator when the tests' own files were changed or removed."""
    touched = [path for path in paths if _TEST_FILE.search(path)]
    return f"The run changed or removed the tests' own files: {_some(touched)}." if touched else ""


def _pytest(report: bytes, output: str) -> SuiteResult:
    passed, failed = [], []
    for case in ElementTree.fromstring(report).iter("testcase"):
        name, marks = (
            "::".join(filter(None, [case.get("classname"), case.get("name")])),
            {each.tag for each in case},
        )
        if marks & {"failure", "error"}:
            failed.append(name)
        elif "skipped" not in marks:
            passed.append(name)
    return SuiteResult(
        suite=Suite.PYTEST, ran=True, passed=tuple(passed), problems=dict.fromkeys(failed, 1), output=output
    )


def _ruff(report: bytes, roots: Sequence[str]) -> SuiteResult:
    """Line numbers move as a file is edited, so a warning is known by its file and its message."""
    problems: Counter[str] = Counter()
    for item in from_json(report):
        path = str(item["filename"])
        path = next((path.removeprefix(f"{root}/") for root in roots if path.startswith(f"{root}/")), path)
        problems[f"{path}: {item['code']} {re.sub(r'[0-9]+', 'N', item['message'])}"] += 1
    return SuiteResult(suite=Suite.RUFF, ran=True, problems=dict(problems))


def _read(path: Path, limit: int) -> bytes | None:
    try:
        with open_regular(path) as file:
            return file.read(limit)
    except (OSError, InvalidInput):
        return None


def _some(names: Sequence[str]) -> str:
    return "; ".join(names[:10]) + (f"; and {len(names) - 10} more" if len(names) > 10 else "")
