"""`run --check-citations` and `runs citations`."""

from pathlib import Path

from tests.quality.test_cited_runs import INVENTED, TRUE, materials  # noqa: F401
from tests.runs import blueprint, scripted, step


def test_a_run_is_checked_and_its_citations_are_listed(cli, job, materials):  # noqa: F811
    plan = blueprint([step("write")], scripted("worker", INVENTED, TRUE))
    assert "runs citations" in cli(*job(plan), "--materials", *materials, "--check-citations").out
    run = cli("runs", "list", "--json").json[0]["id"]
    listed = cli("runs", "citations", run)
    assert (listed.code, listed.out.splitlines()[0]) == (0, '✔ [1] market.txt: "grew 9.2% year on year"')

    Path(cli("runs", "inspect", run, "--json").json["deliverable"]).write_text(INVENTED)
    listed = cli("runs", "citations", run)
    assert listed.code == 1
    assert all(
        each in listed.out for each in ("✖ [1]", "Sales grew 9.2% year on year.", "12.5%  output.md:1")
    )
    as_json = cli("runs", "citations", run, "--json").json
    assert (as_json["passed"], as_json["citations"][0]["verdict"]) == (False, "not_found")
