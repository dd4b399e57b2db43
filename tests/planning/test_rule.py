import pytest

from squad_core.model.errors import InvalidInput, SquadError
from squad_core.model.options import Options
from squad_core.model.plans import Blueprint, Duty, PlanRequest, Proposal, Sketch
from squad_core.model.roles import Role, Source
from squad_core.model.steps import Step
from squad_core.model.text import Language, language_of
from squad_core.planning.casting import derive, minimal_roles
from squad_core.planning.mock import mock_planner
from squad_core.planning.rule import plan


def duty(key, *keywords, **fields):
    return Duty(key=key, description=key, instructions=f"Be the {key}.", keywords=keywords, **fields)


STAGES = (
    duty("planner", "plan"),
    duty("researcher", "research", specialist=True),
    duty("writer", "write"),
    duty("reviewer", "review"),
)
LEADER = duty("leader", "lead", office=True)


def request(registry=(), goal="Do it", duties=STAGES, blueprint=None, **options):
    steps = tuple(Step(id=each.key, role=each.key) for each in duties if not each.office)
    return PlanRequest(
        goal=goal,
        language=language_of(goal),
        options=Options(**options),
        registry=tuple(Role(key=role) if isinstance(role, str) else role for role in registry),
        blueprint=blueprint,
        sketch=Sketch(duties=duties, steps=steps),
    )


async def planned(*args, **fields):
    return (await plan(request(*args, **fields))).plan


def players(made):
    return [step.role for step in made.steps]


async def test_the_one_fitting_role_is_the_specialist_and_the_rest_are_derived():
    made = await planned([Role(key="analyst", backend="stub", keywords="调研,市场")], "调研 X 并产出报告")
    assert players(made) == ["planner", "analyst", "writer", "reviewer"]
    assert made.derived == ("planner", "writer", "reviewer")
    assert {(role.base_role, role.backend) for role in made.roles if role.key in made.derived} == {
        ("analyst", "stub")
    }


@pytest.mark.parametrize("goal", ["Do it", "Write a report", "Review the plan", "撰写总结报告"])
async def test_the_minimal_roles_cover_the_four_stages(goal):
    made = await planned(minimal_roles(language_of(goal)), goal)
    assert (players(made), made.derived) == (["planner", "researcher", "writer", "reviewer"], ())


async def test_an_empty_registry_asks_or_fails_when_nobody_can_answer():
    asked = await plan(request(goal="调研市场"))
    assert "角色" in asked.question
    assert asked.minimal == minimal_roles(Language.ZH)
    assert not any(role.names_backend for role in asked.minimal)
    assert "No role" in (await plan(request().but(assume=True))).failure


async def test_the_roles_on_offer_show_the_backend_that_they_would_get():
    assert {role.backend for role in (await plan(request(backend="stub"))).minimal} == {"stub"}


async def test_chosen_roles_go_by_fit_then_in_order_then_round_robin():
    assert players(await planned("abc", roles="b,A")) == ["b", "a", "b", "a"]
    made = await planned([*"abc", Role(key="d", keywords="plan")], roles="a,b,c,d")
    assert (players(made), made.derived) == (["d", "a", "b", "c"], ())


async def test_an_officer_holds_no_other_duty():
    boss = Role(key="boss", keywords="lead,plan")
    made = await planned([boss, "a"], duties=(LEADER, *STAGES), roles="boss,a")
    assert (made.officers, set(players(made))) == ({"leader": "boss"}, {"a"})
    made = await planned([boss], duties=(LEADER, *STAGES), roles="boss")
    assert (made.derived, set(players(made))) == (("leader",), {"boss"})
    with pytest.raises(InvalidInput, match="cannot be both"):
        await planned([boss], duties=(LEADER.but(role="boss"), duty("writer", role="boss")))


async def test_a_derived_key_never_takes_a_registered_one():
    made = await planned(["Leader", "a"], duties=(LEADER, *STAGES), roles="a")
    assert made.officers == {"leader": "leader-2"}


@pytest.mark.parametrize("fields", [{"roles": "writr"}, {"duties": (LEADER.but(role="writr"),)}])
async def test_an_unknown_role_is_refused_with_the_nearest(fields):
    with pytest.raises(InvalidInput, match="Did you mean 'writer'"):
        await planned(["writer"], **fields)


async def test_a_blueprint_gives_its_steps_and_only_offices_are_cast():
    steps = (Step(id="a", role="writer", handoff="editor", high_risk=True), Step(id="b", role="ghost"))
    blueprint = Blueprint(key="b", roles=(Role(key="writer"),), steps=steps, template="# T")
    registry = [Role(key="writer", keywords="lead"), "editor", "judge", "idle"]
    made = await planned(registry, "写简报", (LEADER, *STAGES), blueprint, evaluator_role="judge")
    assert (made.steps, made.template, made.derived) == (steps, "# T", ("leader",))
    assert [role.key for role in made.roles] == ["writer", "editor", "leader", "judge"]
    assert made.roles[0].keywords == ("lead",)
    assert made.risks == ("步骤 a 被标为高风险：a",)


async def test_a_sketch_has_its_handoffs_filled_and_its_open_cards_left():
    asked = request("ab", duties=STAGES[:2], blueprint=Blueprint(key="b", template="# T"), roles="a,b")
    steps = (Step(id="1", role="planner", handoff="researcher"), Step(id="2"))
    made = (await plan(asked.but(sketch=asked.sketch.but(steps=steps)))).plan
    assert [(step.role, step.handoff) for step in made.steps] == [("a", "b"), ("", "")]
    assert made.template == "# T"


def test_a_derived_role_runs_as_its_base_does():
    base = Role(key="a", backend="command", command=("x",), tool_profile="read", instructions="Cite.")
    role = derive(base, "b", "B", "Review.")
    assert (role.source, role.base_role, role.command) == (Source.DERIVED, "a", ("x",))
    assert role.instructions == "Cite.\n\nReview."
    assert role.within_rights_of(base)
    assert role.names_backend
    assert not derive(Role(key="a"), "b", "B").names_backend
    with pytest.raises(InvalidInput, match="no slash"):
        derive(base, "../b", "B")


async def test_the_mock_planner_plays_by_round():
    mock = mock_planner([Proposal(question="a"), Proposal(question="b")])
    assert (await mock(request().but(round=1))).question == "b"
    with pytest.raises(SquadError, match="proposal 3"):
        await mock(request().but(round=2))
