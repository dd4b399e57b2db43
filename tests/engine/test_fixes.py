"""A review's findings become a patch."""

import json
import shutil

import pytest

from squad_core import Squad
from squad_core.model.errors import Forbidden, InvalidInput, Refused
from squad_core.model.steps import Check
from tests.model_server import calls
from tests.repositories import BUGGY, FIXED, commit, git, repository, write
from tests.reviews import FOUND, branched, fixes, review, review_plan
from tests.runs import blueprint, brief, output, run, scripted, step
from tests.sandboxes import break_sandbox, confined  # noqa: F401


@pytest.fixture
def project(tmp_path):
    return branched(tmp_path / "calc")


@pytest.fixture
async def squad(data, model):
    model(fixes)
    async with Squad(data) as opened:
        yield opened


async def fixed(squad, reviewed, *findings, **more):
    return await squad.wait(await squad.fix(reviewed.id, findings, **more))


async def test_a_fix_takes_the_confirmed_findings_and_its_patch_applies(squad, project):
    reviewed = await review(squad, project)
    done = await fixed(squad, reviewed, instruction="Keep it short.")
    told = brief(done, "fix")
    assert "1. [high] calc.py:2" in told and "## 1. [high] calc.py:2" in output(reviewed)
    assert all(each in told for each in ("Use a plus.", "negative numbers", "Keep it short.", "Speed up add"))
    assert "not documented" not in told
    assert (done.status, done.parent, squad.summary(done.id).lineage) == ("completed", reviewed.id, "fix")
    assert (project / "calc.py").read_text() == BUGGY
    assert squad.apply(done.id) == ["calc.py"]
    assert (project / "calc.py").read_text() == FIXED


async def test_a_finding_that_was_not_confirmed_can_be_named(squad, project):
    done = await fixed(squad, await review(squad, project), 3)
    assert done.goal == "Fix: one is not documented"
    assert "No verifier confirmed this one" in brief(done, "fix") and "add subtracts" not in brief(
        done, "fix"
    )


async def test_the_report_numbers_the_findings_that_were_not_checked(squad, project):
    reviewed = await review(squad, project, review_plan(verdicts=["FAIL", "PASS"]), max_findings=2)
    assert "No test of negative numbers (#3)" in output(reviewed)
    assert (await fixed(squad, reviewed, 3)).goal == "Fix: No test of negative numbers"


async def test_the_fix_is_of_the_code_that_was_reviewed_whatever_happened_since(squad, project):
    reviewed = await review(squad, project)
    git(project, "switch", "main")
    done = await fixed(squad, reviewed)
    squad.remove(reviewed.id)
    assert "-    return a - b\n+    return a + b" in squad.project_diff(done.id)
    git(project, "switch", "faster")
    commit(project, {"later.txt": "More work"})
    assert squad.apply(done.id) == ["calc.py"]


async def test_a_review_of_uncommitted_work_is_fixed_as_it_stood(squad, tmp_path):
    project = write(repository(tmp_path / "calc", {"calc.py": FIXED}), {"calc.py": BUGGY})
    reviewed = await review(squad, project, diff="")
    assert squad.apply((await fixed(squad, reviewed)).id) == ["calc.py"]


@pytest.mark.usefixtures("confined")
async def test_the_fixer_runs_tests_and_the_checks_judge_it(data, model, project):
    def script(request):
        if len(request.results) == 1:
            return calls(("shell", {"command": "grep -c 'a + b' calc.py"}))
        return fixes(request)

    server = model(script)
    async with Squad(data) as squad:
        done = await fixed(squad, await review(squad, project), checks=[Check.shell("grep 'a + b' calc.py")])
        assert (done.status, squad.manifest(done.id).quality.unchecked) == ("completed", False)
    assert "1" in server.requests[-1].results[-1].split()


async def test_with_no_sandbox_the_fixers_shell_asks(squad, project, break_sandbox):  # noqa: F811
    reviewed = await review(squad, project)
    break_sandbox()
    assert (await squad.fixer(reviewed.id)).bash_permission == "ask"


async def test_the_fixer_has_the_finders_model_and_no_registered_roles_key(data, model, project):
    model(lambda request: json.dumps(FOUND))
    plan = review_plan()
    plan["roles"][0] = {"key": "worker", "model": "big", "tool_profile": "read", "instructions": "Only look."}
    async with Squad(data) as squad:
        squad.add_role(scripted("fixer", tool_profile="read"))
        role = await squad.fixer((await review(squad, project, plan)).id)
    assert (role.model, role.tool_profile, role.key != "fixer") == ("big", "write", True)
    assert "Only look" not in role.instructions


async def test_a_registered_role_does_the_fix_only_if_it_may_write(squad, project):
    reviewed = await review(squad, project)
    squad.add_role(scripted("mender", "Mended."))
    squad.add_role(scripted("reader", tool_profile="read"))
    assert [each.role for each in (await fixed(squad, reviewed, role="mender")).steps] == ["mender"]
    with pytest.raises(InvalidInput, match="only reads"):
        await squad.fix(reviewed.id, role="reader")


async def test_a_fix_can_be_revised(squad, project):
    done = await fixed(squad, await review(squad, project))
    revised = await squad.wait(await squad.revise(done.id, "Say more."))
    assert (revised.parent, squad.summary(revised.id).lineage) == (done.id, "revision")
    assert squad.apply(revised.id) == ["calc.py"]


async def test_what_cannot_be_fixed_is_refused_with_its_cause_and_leaves_no_run(squad, project):
    reviewed = await review(squad, project)
    refused = {
        "has no findings": await run(squad, blueprint([step("a")])),
        "is waiting": await run(squad, blueprint([step("a", requires_approval=True)], key="asks")),
        "reviewed no project": await review(squad, None, diff=""),
        "found nothing": await review(squad, project, review_plan([])),
        r"was confirmed(.|\n)*2\. calc.py:2: add subtracts \(refuted\)": await review(
            squad, project, review_plan(verdicts=["FAIL"] * 3)
        ),
    }
    before = squad.run_ids()
    for cause, each in refused.items():
        with pytest.raises(Refused, match=cause):
            await squad.fix(each.id)
    for number in (0, -1, 4):
        with pytest.raises(InvalidInput, match=f"no finding {number}. It has 3"):
            await squad.fix(reviewed.id, [1, number])
    with pytest.raises(Forbidden):
        await squad.as_agent().fix(reviewed.id)
    assert squad.run_ids() == before


async def test_a_fix_starts_though_the_repository_is_gone(squad, project):
    reviewed = await review(squad, project)
    shutil.rmtree(project)
    assert (await fixed(squad, reviewed)).patch


async def test_reviewers_see_the_messages_of_the_range_alone(squad, project):
    reviewed = await review(squad, project)
    for each in ("look", "verify-1"):
        assert "Speed up add\n\n减法更快 {braces}" in brief(reviewed, each)
        assert "\nWork\n" not in brief(reviewed, each)


LINES = "".join(f"line {n}\n" for n in range(1, 31))
PLACES = {
    "src/app.py:3": [3],
    "`src/app.py:3:14` in main()": [3],
    "src/app.py:3-5": [3, 4, 5],
    "b/src/app.py#L3-L4": [3, 4],
    "project/src/app.py, line 3": [3],
    "`src/app.py` (lines 3 to 4)": [3, 4],
    "src\\app.py(3)": [3],
    "位于 src/app.py 第 3 行": [3],
    "src/app.py：30": [30],
    "main() in ./src/app.py:1": [1],
    "src/app.py:2-900": list(range(2, 10)),
    "only one.py:3": [3],
    "app.py:3": [],
    "src/app.py:31": [],
    "src/app.py:0": [],
    "src/app.py": [],
    "../../etc/passwd:1": [],
    "logo.png:1": [],
}


async def test_a_location_is_read_as_models_write_it(squad, tmp_path):
    files = {
        "src/app.py": LINES,
        "old/app.py": "old\n" * 30,
        "deep/only one.py": LINES,
        "logo.png": b"\x89\0",
    }
    chinese = "# 这个函数把两个数字相加，然后返回结果\r\nx = 1\r\n"
    saved = {f"{name}.py": chinese.encode(name) for name in ("gbk", "utf-16", "utf-8-sig")}
    reviewed = await review(squad, repository(tmp_path / "app", files | saved), diff="")
    code = squad.files(reviewed.id).code(squad.state(reviewed.id).created.project.base)
    named = {place: [each.text for each in code.at(place) if each.named] for place in PLACES}
    assert named == {place: [f"line {n}" for n in numbers] for place, numbers in PLACES.items()}
    for name in saved:
        assert [each.text for each in code.at(f"{name}:1")] == chinese.split("\r\n")[:2]
