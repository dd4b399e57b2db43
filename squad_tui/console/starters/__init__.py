"""Ready-made runs for the new-run form. Each is a file here, and none registers anything."""

import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files

from pydantic import JsonValue

from squad_core.model.contract import Contract
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Shell
from squad_core.model.text import Language, unused_key
from squad_core.topologies.review.topology import ReviewOptions

KEYS = ("report", "review", "fix")


class Starter(Contract):
    """A ready-made run that the new-run form offers."""

    name: str
    summary: str
    hint: str
    goal: str = ""
    """Stands in for an empty goal."""
    needs: tuple[str, ...]
    """The form's fields that it cannot do without."""
    offers: tuple[str, ...] = ()
    blueprint: Blueprint

    def cast(self, registered: Collection[str], sandboxed: bool) -> Blueprint:
        """A registered role wins over a blueprint's of the same key, so its roles take keys that are free."""
        plan = self.blueprint
        keys = {role.key: unused_key(role.key, registered) for role in plan.roles}
        roles = [role.but(key=keys[role.key]) for role in plan.roles]
        if not sandboxed:
            roles = [
                each.but(bash_permission=Shell.ASK) if each.bash_permission is Shell.ALLOW else each
                for each in roles
            ]
        verifier = plan.options.of(ReviewOptions).review_verify_role
        return plan.but(
            roles=tuple(roles),
            steps=tuple(step.but(role=keys[step.role]) for step in plan.steps),
            options=plan.options.extended(ReviewOptions(review_verify_role=keys.get(verifier, ""))),
        )


@cache
def starter(key: str, language: Language = Language.EN) -> Starter:
    data = tomllib.loads(files(__name__).joinpath(f"{key}.toml").read_text("utf-8"))
    return Starter.model_validate(_in(language, data))


def key_of(blueprint: Blueprint) -> str:
    """The starter that this blueprint was cast from, if any."""
    tasks = [each.task for each in blueprint.steps]
    own = (starter(blueprint.key, each).blueprint for each in Language if blueprint.key in KEYS)
    return blueprint.key if any([step.task for step in each.steps] == tasks for each in own) else ""


def _in(language: Language, value: JsonValue) -> JsonValue:
    """A table of `en` and `zh` is one text."""
    if isinstance(value, list):
        return [_in(language, each) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"en", "zh"}:
        return value[language.value]
    return {name: _in(language, each) for name, each in value.items()}
