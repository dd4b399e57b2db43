"""How one field of a role, step or blueprint is shown in a form, and read back."""

import shlex
from collections.abc import Sequence

from pydantic import JsonValue
from textual.widget import Widget

from squad_core.locales import phrase, tr, worded
from squad_core.model.errors import InvalidInput
from squad_tui.console.dialogs.amounts import Amount
from squad_tui.console.dialogs.fields import Line, Picker, TextBox

YES_OR_NO = (("false", phrase("No"), ""), ("true", phrase("Yes"), ""))


class Slot:
    """One line of text. Pydantic reads a number or a list of words from it."""

    control: Widget

    def __init__(self, name: str, label: str, hint: str = "", *, spaced: bool = False) -> None:
        self.name, self.label, self.hint, self.spaced = name, label, worded(hint), spaced
        self._at_first: object = None

    def open(self, value: JsonValue) -> Widget:
        self.control = self.build(value)
        self._at_first = self.held()
        return self.control

    @property
    def changed(self) -> bool:
        """What is shown may spell a value differently, so a slot that was left alone is never read back."""
        return self.held() != self._at_first

    def build(self, value: JsonValue) -> Widget:
        self._line = Line(self.name, self.hint, text="" if value is None else self.spell(value))
        return self._line

    def held(self) -> object:
        return self._line.value

    def spell(self, value: JsonValue) -> str:
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    def read(self) -> object:
        """None leaves the field to its default."""
        return str(self.held()).strip() or None


class Paragraph(Slot):
    def build(self, value: JsonValue) -> Widget:
        self._box = TextBox(str(value or ""), self.hint, self.name)
        return self._box

    def held(self) -> object:
        return self._box.text


class CommaList(Slot):
    """Items between commas. Where no list differs from an empty one, a dash is the empty one."""

    def spell(self, value: JsonValue) -> str:
        return super().spell(value) or "-"

    def read(self) -> object:
        items = [each.strip() for each in str(self.held()).replace("，", ",").split(",") if each.strip()]
        return [] if items == ["-"] else items or None


class Pairs(Slot):
    """`name = value`, between commas."""

    def spell(self, value: JsonValue) -> str:
        pairs = value.items() if isinstance(value, dict) else ()
        return ", ".join(f"{name} = {each}" for name, each in pairs)

    def read(self) -> object:
        pairs: dict[str, str] = {}
        for item in filter(str.strip, str(self.held()).replace("，", ",").split(",")):
            name, _, value = (part.strip() for part in item.partition("="))
            if not (name and value):
                raise InvalidInput(phrase("Write each as name = value, such as {hint}.", hint=self.hint))
            if pairs.setdefault(name, value) != value:
                raise InvalidInput(phrase("{name} is given twice.", name=name))
        return pairs or None


class Budget(Slot):
    def __init__(self, amount: Amount) -> None:
        otherwise = tr("The default budget, 0 for none") if amount.takes_zero else tr("No limit")
        hint = tr("{otherwise}, or such as {example}", otherwise=otherwise, example=amount.example)
        super().__init__(amount.option, worded(amount.label).capitalize(), hint)
        self._amount = amount

    def spell(self, value: JsonValue) -> str:
        unit = next(unit for unit, size in self._amount.units.items() if size == 1)
        return f"{str(value).removesuffix('.0')}{unit}"

    def read(self) -> object:
        return self._amount.read(str(self.held())) if super().read() else None


class Arguments(Slot):
    def spell(self, value: JsonValue) -> str:
        return shlex.join(map(str, value)) if isinstance(value, list) else ""

    def read(self) -> object:
        try:
            return shlex.split(str(self.held())) or None
        except ValueError as error:
            raise InvalidInput(phrase("{error}. Quote it as in a shell.", error=error)) from None


class Picked(Slot):
    """The first option is the field's default."""

    def __init__(
        self, name: str, label: str, options: Sequence[tuple[str, str, str]], *, spaced: bool = False
    ) -> None:
        super().__init__(name, label, spaced=spaced)
        self._options = options

    def build(self, value: JsonValue) -> Widget:
        picked = str(value).lower() if isinstance(value, bool) else str(value or self._options[0][0])
        self._picker = Picker(self.name, [(*each[:2], worded(each[2])) for each in self._options], picked)
        return self._picker

    def held(self) -> object:
        return self._picker.picked
