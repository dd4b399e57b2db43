"""Entries and commands as JSON objects that name their class under "type"."""

from functools import cache
from typing import Any, TypeVar

from squad_core.model.contract import STORED, Contract
from squad_core.model.plugins import TOPOLOGIES

C = TypeVar("C", bound=Contract)


def tagged(value: Contract) -> bytes:
    body = value.__pydantic_serializer__.to_json(value, exclude_defaults=True, context=STORED)
    return _opening(type(value).__name__) + (b"}" if body == b"{}" else b"," + body[1:])


def untagged(base: type[C], data: dict[str, Any]) -> C:
    """Raises KeyError or ValueError if `data` is not one of `base`'s kinds."""
    name = data.pop("type")
    if name not in _kinds(base):
        # A topology's own entries are known once it is imported.
        for _ in TOPOLOGIES.each():
            _kinds.cache_clear()
            if name in _kinds(base):
                break
    value: C = _kinds(base)[name].__pydantic_validator__.validate_python(data, context=STORED)
    return value


@cache
def _opening(name: str) -> bytes:
    return b'{"type":"%s"' % name.encode()


@cache
def _kinds(base: type[Contract]) -> dict[str, type[Contract]]:
    kinds = {kind.__name__: kind for kind in base.__subclasses__()}
    return kinds | {name: kind for each in kinds.values() for name, kind in _kinds(each).items()}
