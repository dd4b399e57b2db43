"""A mypy plugin: `value.but(…)` takes only that class's fields, each with its own type."""

from mypy.nodes import ARG_NAMED_OPT, Var
from mypy.plugin import Plugin
from mypy.types import Instance, TupleType, get_proper_type


def _fields_as_keywords(context):
    value = get_proper_type(context.type)
    value = value.partial_fallback if isinstance(value, TupleType) else value
    if not isinstance(value, Instance):
        return context.default_signature
    fields = {
        name: symbol.node.type
        for base in reversed(value.type.mro)
        if base.fullname.startswith("squad_")
        for name, symbol in base.names.items()
        if isinstance(symbol.node, Var) and symbol.node.type and not name.startswith(("_", "model_config"))
    }
    return context.default_signature.copy_modified(
        arg_names=list(fields), arg_types=list(fields.values()), arg_kinds=[ARG_NAMED_OPT] * len(fields)
    )


class TypedChanges(Plugin):
    def get_method_signature_hook(self, fullname):
        return _fields_as_keywords if fullname.endswith(".but") else None


def plugin(version):
    return TypedChanges
