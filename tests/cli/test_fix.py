"""`runs fix`."""

from tests.repositories import FIXED
from tests.reviews import branched, fixes, review_plan


def test_a_review_says_how_to_fix_it_and_the_patch_applies(cli, job, model, tmp_path):
    server, project = model(fixes), branched(tmp_path / "calc")
    reviewed = cli(*job(review_plan()), "--project", project, "--diff", "main...HEAD")
    run_id = cli("runs", "list", "--json").json[0]["id"]
    assert f"agent-squad runs fix {run_id}" in reviewed.out
    wrong = cli("runs", "fix", run_id, "--finding", "7")
    assert wrong.code == 2 and "3. calc.py:5: one is not documented (refuted)" in wrong.err
    done = cli("runs", "fix", run_id, "--finding", "1", "--finding", "3", "--check", "true", "--json")
    assert done.code == 0 and "negative numbers" not in server.requests[0].text
    assert cli("runs", "apply", done.json["id"]).code == 0
    assert (project / "calc.py").read_text() == FIXED
