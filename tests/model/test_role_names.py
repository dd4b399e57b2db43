import pytest

from squad_core.model.roles import Role, role_called

ROLES = [Role(key="finance", name="财务负责人"), Role(key="a", name="Writer"), Role(key="b", name="Writer")]


@pytest.mark.parametrize(
    "name", ["Finance", "财务负责人", "finance (财务负责人)", "财务负责人（finance）", "**财务负责人**"]
)
def test_a_model_may_call_a_role_as_it_was_shown(name):
    assert role_called(name, ROLES).key == "finance"


def test_a_name_that_two_roles_share_picks_neither():
    assert (role_called("Writer", ROLES), role_called("b (Writer)", ROLES).key) == (None, "b")
