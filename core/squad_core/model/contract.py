"""The base of every contract, and how outside data becomes one or a clear error."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, NoReturn, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError, ValidationInfo
from pydantic.fields import FieldInfo
from pydantic.functional_validators import AfterValidator, model_validator
from pydantic_core import (
    ErrorDetails,
    InitErrorDetails,
    PydanticCustomError,
    PydanticSerializationError,
    to_json,
)

from squad_core.locales import Phrase, join, phrase, phrase_in
from squad_core.model import limits
from squad_core.model.errors import InvalidInput, suggest


class Contract(BaseModel):
    """A frozen value. Journals leave defaults out, so changing a default changes the stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    def but(self, **changes: object) -> Self:
        """A copy with those fields changed. It is not validated, but mypy checks names and types."""
        return self.model_copy(update=changes)


class LooseEnum(StrEnum):
    """A closed set of words, accepted in any letter case and with hyphens for underscores."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        spelled = plain_name(str(value))
        return next((member for member in cls if member.value == spelled), None)


def plain_name(name: str) -> str:
    return name.strip().casefold().replace("-", "_")


_KEY = re.compile(r"[^\s./\\\x00-\x1f\x7f-\x9f][^/\\\x00-\x1f\x7f-\x9f]*")


def _key(text: str) -> str:
    text = text.strip()
    if not _KEY.fullmatch(text) or len(text.encode()) > 200:
        raise ValueError(phrase("use 1 to 200 bytes, with no slash, control character or leading dot"))
    return text


Key = Annotated[str, AfterValidator(_key)]
"""A name in any script that is safe as one part of a path."""

C = TypeVar("C", bound=Contract)
STORED = {"stored": True}
"""The context for data that was checked before it was stored, and must open whatever is installed now."""


class Extensible(Contract):
    """Also holds, flat beside its own fields, those of contracts that topologies or backends declare."""

    model_config = ConfigDict(extra="allow")

    @abstractmethod
    def extensions(self) -> Iterator[type[Contract]]:
        """The contracts whose fields it takes, the likeliest first."""

    def of(self, extension: type[C]) -> C:
        """That contract's fields, with its defaults for those that are not set."""
        extra = self.__pydantic_extra__ or {}
        own = {name: extra[name] for name in extension.__pydantic_fields__ if name in extra}
        return extension.model_validate(own)

    def extended(self, values: Contract) -> Self:
        """With the fields that are set in `values`."""
        return self.model_copy(update=values.model_dump(mode="json", exclude_unset=True))

    def all_fields(self) -> dict[str, FieldInfo]:
        contracts = (type(self), *self.extensions())
        return {name: info for each in contracts for name, info in each.model_fields.items()}

    @model_validator(mode="after")
    def _has_only_known_fields(self, info: ValidationInfo) -> Self:
        extra = self.__pydantic_extra__
        if not extra or info.context is STORED:
            return self
        unknown = dict(extra)
        for extension in self.extensions():
            if claimed := unknown.keys() & extension.model_fields:
                values = self.of(extension).model_dump(mode="json", exclude_unset=True)
                extra |= {name: values[name] for name in claimed}
                if not (unknown := {name: unknown[name] for name in unknown if name not in claimed}):
                    return self
        known = self.all_fields()
        errors = [
            InitErrorDetails(
                type=PydanticCustomError("unknown", "unknown field. {hint}", {"hint": suggest(name, known)}),
                loc=(name,),
                input=value,
            )
            for name, value in unknown.items()
        ]
        raise ValidationError.from_exception_data(type(self).__name__, errors)


def read_json(source: bytes | str, where: str, lines_before: int = 0) -> JsonValue:
    try:
        value: JsonValue = json.loads(source, parse_constant=_not_a_number, object_pairs_hook=_object)
        _check_depth(value)
        to_json(value)
    except UnicodeDecodeError as error:
        raise InvalidInput(
            phrase(
                "{where} is not UTF-8 or UTF-16 text (byte {start}). Save it as UTF-8.",
                where=where,
                start=error.start,
            )
        ) from error
    except json.JSONDecodeError as error:
        raise InvalidInput(
            phrase(
                "{where} is not valid JSON: {error} (line {line}, column {column}).",
                where=where,
                error=_json_fault(error),
                line=lines_before + error.lineno,
                column=error.colno,
            )
        ) from error
    except RecursionError as error:
        raise InvalidInput(
            phrase(
                "{where} nests JSON deeper than the limit of {limit}.", where=where, limit=limits.JSON_DEPTH
            )
        ) from error
    except PydanticSerializationError as error:
        raise InvalidInput(
            phrase("{where} has a \\u escape that is half a character. Remove it.", where=where)
        ) from error
    except ValueError as error:
        raise InvalidInput(phrase("{where} is not valid JSON: {error}.", where=where, error=error)) from error
    return value


def _json_fault(error: json.JSONDecodeError) -> str:
    """Names the common slips, which the decoder reports only as something else being expected."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not (before or rest):
        return phrase("it is empty")
    if rest.startswith("```"):
        return phrase("it has a Markdown code fence")
    if rest.startswith(("//", "/*", "#")):
        return phrase("it has a comment")
    if before.endswith(",") and rest.startswith(("]", "}")):
        return phrase("it has a trailing comma")
    if rest.startswith(tuple("“”‘’，：\xa0\u3000")):
        return phrase("it has {character!r} in place of the ASCII character", character=rest[0])
    return error.msg


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(phrase("{word} is not a number", word=word))


def _object(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    found: dict[str, JsonValue] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(phrase("the key {key!r} is given twice, with different values", key=key))
    return found


def _check_depth(value: JsonValue, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > limits.JSON_DEPTH:
            raise RecursionError
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


def parse(contract: type[C], data: object, where: str) -> C:
    """Validates outside data. The error names each wrong field, and the nearest name to an unknown one."""
    try:
        value = contract.model_validate(data)
        contract.__pydantic_serializer__.to_json(value, exclude_defaults=True)
        return value
    except PydanticSerializationError as error:
        raise InvalidInput(
            phrase("{where} holds text that is not valid UTF-8. Check its encoding.", where=where)
        ) from error
    except ValidationError as error:
        problems = {".".join(map(str, each["loc"])): _explain(contract, each) for each in error.errors()[:10]}
        listed = join(" ", (join(": ", each) for each in problems.items()))
        # The cause quotes the input, which may hold a key.
        raise InvalidInput(join(": ", [where, listed]), problems) from None


_PYDANTIC_MESSAGES = {
    "string_type": "should be text.",
    "int": "should be a whole number.",
    "float": "should be a number.",
    "finite_number": "should be a number.",
    "bool": "should be true or false.",
    "greater_than": "should be greater than {gt}.",
    "greater_than_equal": "should be at least {ge}.",
    "less_than": "should be less than {lt}.",
    "less_than_equal": "should be at most {le}.",
    "string_too_short": "should have at least {min_length} characters.",
    "string_too_long": "should have at most {max_length} characters.",
    "too_long": "should have at most {max_length} items.",
    "string_pattern_mismatch": "should match {pattern}.",
    "union_tag_invalid": "{discriminator} should be one of {expected_tags}.",
    "union_tag_not_found": "{discriminator} is required.",
}
"""What other languages translate, by an error's type or its first word. English keeps pydantic's own words."""


def _explain(contract: type[Contract], error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            *path, name = error["loc"]
            for part in path:
                if isinstance(part, str) and part in contract.model_fields:
                    contract = next(_contracts_in(contract.model_fields[part].annotation), contract)
            return phrase("unknown field. {hint}", hint=suggest(str(name), contract.model_fields))
        case "unknown":
            return phrase("unknown field. {hint}", hint=error["ctx"]["hint"])
        case "too_short":
            return phrase("must not be empty.")
        case "missing":
            return phrase("this field is required.")
        case "model_type" | "dict_type":
            return phrase("should be an object, such as {…}.")
        case "tuple_type" | "list_type":
            return phrase("should be a list, such as […].")
        case "value_error" if said := phrase_in(error["ctx"]["error"]):
            return said if said.endswith(".") else phrase("{problem}.", problem=said)
        case "enum" | "literal_error":
            others, _, last = error["ctx"]["expected"].rpartition(" or ")
            if others:
                return phrase(
                    "should be {others} or {last}.", others=join(", ", others.split(", ")), last=last
                )
            return phrase("should be {only}.", only=last)
        case kind:
            text = error["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".") + "."
            message = _PYDANTIC_MESSAGES.get(kind) or _PYDANTIC_MESSAGES.get(kind.partition("_")[0])
            return Phrase.of(text, message, (), error.get("ctx", {})) if message else text


def _contracts_in(annotation: object) -> Iterator[type[Contract]]:
    if inner := get_args(annotation):
        for each in inner:
            yield from _contracts_in(each)
    elif isinstance(annotation, type) and issubclass(annotation, Contract):
        yield annotation
