from squad_core.topologies import TOPOLOGIES
from tests.runs import output

PLUGIN = """
from squad_core.model.outcomes import Done
from squad_core.model.plans import Plan, Proposal
from squad_core.model.roles import Role
from squad_core.model.steps import Step
from squad_core.topologies.graph import Topology

async def echo(assignment):
    return Done(output=assignment.step.id)

async def plan(request):
    steps = (Step(id="first", role="r"), Step(id="second", role="r"))
    return Proposal(plan=Plan(steps=steps, roles=(Role(key="r", backend="echo"),)))

class Backwards(Topology):
    def link(self, steps):
        return super().link(steps[::-1])

BACKWARDS = Backwards()
"""
POINTS = """
[agent_squad.backends]
echo = other_package:echo
[agent_squad.planners]
fixed = other_package:plan
[agent_squad.topologies]
backwards = other_package:BACKWARDS
"""


async def test_another_package_adds_a_backend_a_planner_and_a_topology(squad, tmp_path, monkeypatch):
    (tmp_path / "other_package.py").write_text(PLUGIN)
    (info := tmp_path / "other_package-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(TOPOLOGIES, "_loaded", {})
    assert output(await squad.wait(await squad.start("Go", planner="fixed", topology="backwards"))) == "first"
