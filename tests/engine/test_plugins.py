import subprocess
import sys

import pytest

from squad_core.model.errors import InvalidInput
from squad_core.model.plugins import BACKENDS, TOPOLOGIES
from tests.runs import output

PLUGIN = """
from typing import NamedTuple
from pydantic import PositiveInt
from squad_core.model.contract import Contract
from squad_core.model.entries import Again, Entry, StepAccepted, StepRearmed
from squad_core.model.fold.shared import folds
from squad_core.model.plugins import BackendSpec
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

class Volume(Contract):
    marks: int = 1

async def shout(assignment):
    return Done(output=assignment.step.task + "!" * assignment.role.of(Volume).marks)

SHOUT = BackendSpec(shout, options=Volume, stands_in=True)

class Times(Contract):
    times: PositiveInt = 2

class Repeated(Entry):
    step: str

    def event_text(self):
        return f"Repeated {self.step}."

class Repeats(NamedTuple):
    done: int = 0

@folds(Repeated)
def _(state, entry):
    state.keep(Repeats(state.part(Repeats).done + 1))

class Repeat(Topology):
    options = Times

    def decide(self, state, cause):
        yield from super().decide(state, cause)
        if isinstance(cause, StepAccepted) and not state.steps[cause.step].backstage:
            yield Repeated(step=cause.step)
            if state.part(Repeats).done < state.options.of(Times).times:
                yield StepRearmed(step=cause.step, why=Again.REVISION)

REPEAT = Repeat()
"""
POINTS = """
[agent_squad.backends]
echo = other_package:echo
shout = other_package:SHOUT
broken = no_such_package:run
[agent_squad.planners]
fixed = other_package:plan
[agent_squad.topologies]
backwards = other_package:BACKWARDS
repeat = other_package:REPEAT
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "other_package.py").write_text(PLUGIN)
    (info := tmp_path / "other_package-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    for table in (TOPOLOGIES, BACKENDS):
        monkeypatch.setattr(table, "_loaded", {})


def shouting(**own):
    role = {"key": "r", "backend": "shout", **own}
    return {"key": "b", "roles": [role], "steps": [{"id": "only", "role": "r", "task": "Hey"}]}


async def test_another_package_adds_a_backend_a_planner_and_a_topology(squad, installed):
    assert output(await squad.wait(await squad.start("Go", planner="fixed", topology="backwards"))) == "first"


async def test_a_topology_and_a_backend_each_have_an_option_of_their_own(squad, installed):
    done = await squad.wait(await squad.start("Go", blueprint=shouting(marks=4), topology="repeat", times=3))
    assert (output(done), done.steps[0].attempts, done.stand_ins) == ("Hey!!!!", 3, ("shout",))
    said = [event.data.get("text") async for event in squad.events(done.id)]
    assert said.count("Repeated only.") == 3


async def test_a_new_process_reads_a_topologys_own_entries(squad, installed, tmp_path):
    done = await squad.wait(await squad.start("Go", blueprint=shouting(), topology="repeat"))
    program = f"import squad_core; print(squad_core.Squad({str(squad.data)!r}).inspect({done.id!r}).steps[0].attempts)"
    read = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert read.stdout == "2\n", read.stderr


@pytest.mark.parametrize(
    ("role", "options", "said"),
    [
        ({"marks": "loud"}, {}, "roles.0.marks: should be a valid integer"),
        ({"mark": 2}, {}, "roles.0.mark: unknown field. Did you mean 'marks'"),
        ({}, {"times": 0}, "times: should be greater than 0"),
        ({}, {"timez": 3}, "timez: unknown field. Did you mean 'times'"),
    ],
)
async def test_a_plugins_options_are_checked_like_any_other(squad, installed, role, options, said):
    with pytest.raises(InvalidInput, match=said):
        await squad.start("Go", blueprint=shouting(**role), topology="repeat", **options)


async def test_a_backend_that_cannot_be_imported_is_named(squad, installed):
    done = await squad.wait(await squad.start("Go", blueprint=shouting(backend="broken")))
    assert "The backend 'broken' cannot be loaded: No module named 'no_such_package'" in done.reason
