"""Makes a specialized role out of an existing one."""

from squad_core.model.contract import parse
from squad_core.model.roles import Role, Source

_NOT_INHERITED = {"name", "keywords"}


def derive(base: Role, key: str, description: str, instructions: str = "") -> Role:
    """It runs as its base does, with the same rights. Its instructions follow the base's."""
    inherited = base.model_dump(exclude_unset=True, exclude=_NOT_INHERITED)
    own = {
        "key": key,
        "description": description,
        "instructions": "\n\n".join(filter(None, [base.instructions, instructions])),
        "base_role": base.key,
        "source": Source.DERIVED,
    }
    return parse(Role, inherited | own, f"The role derived from {base.key!r}")
