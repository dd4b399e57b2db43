"""The numbers that Word puts before headings and list items, by which people cite a clause."""

import re
from dataclasses import dataclass, field

_DIGITS = "零一二三四五六七八九"
_ROMAN = ((100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))
_LEVELS = 9


@dataclass
class _Level:
    start: int = 0
    form: str = "decimal"
    text: str = ""
    legal: bool = False
    """All of its parts are decimal."""
    restarts: bool = True


@dataclass
class _List:
    shape: str = ""
    starts: dict[int, int] = field(default_factory=dict)
    levels: dict[int, _Level] = field(default_factory=dict)


@dataclass
class ListPosition:
    """What a paragraph or a style says about its numbering."""

    style: str = ""
    """For a style, the one that it is based on."""
    list: str = ""
    level: int | None = None

    def take(self, name: str, value: str) -> None:
        match name:
            case "pStyle" | "basedOn":
                self.style = value
            case "numId":
                self.list = value
            case "ilvl":
                self.level = int(value)


class Lists:
    """Learns from the elements of the styles and the numbering, and then counts the paragraphs in order."""

    def __init__(self) -> None:
        self._styles: dict[str, ListPosition] = {}
        self._shapes: dict[str, dict[int, _Level]] = {}
        self._lists: dict[str, _List] = {}
        self._counts: dict[str, dict[int, int]] = {}
        self._style, self._list, self._level, self._overridden = ListPosition(), _List(), _Level(), 0
        self._levels: dict[int, _Level] = {}

    def learn_style(self, name: str, values: dict[str, str]) -> None:
        if name == "style":
            self._style = self._styles[values.get("styleId", "")] = ListPosition()
        self._style.take(name, values.get("val", "0"))

    def learn_numbering(self, name: str, values: dict[str, str]) -> None:
        value = values.get("val", "")
        match name:
            case "abstractNum":
                self._levels = self._shapes[values["abstractNumId"]] = {}
            case "num":
                self._list = self._lists[values["numId"]] = _List()
                self._levels = self._list.levels
            case "abstractNumId":
                self._list.shape = value
            case "lvlOverride":
                self._overridden = int(values.get("ilvl", "0"))
            case "startOverride":
                self._list.starts[self._overridden] = int(value)
            case "lvl":
                self._level = self._levels[int(values.get("ilvl", "0"))] = _Level()
            case "start":
                self._level.start = int(value)
            case "numFmt":
                self._level.form = value
            case "lvlText":
                self._level.text = value[:100]
            case "isLgl":
                self._level.legal = value not in ("0", "false", "off")
            case "lvlRestart":
                self._level.restarts = value != "0"

    def label(self, place: ListPosition) -> str:
        """Counts the paragraph. Lists of one shape share their counts, unless one of them starts again."""
        key, depth, style = place.list, place.level, place.style
        for _ in range(_LEVELS):
            inherited = self._styles.get(style, ListPosition())
            key, style = key or inherited.list, inherited.style
            depth = inherited.level if depth is None else depth
        if key in ("", "0"):
            return ""
        found, depth = self._lists.get(key, _List()), depth or 0
        levels = self._shapes.get(found.shape, {}) | found.levels
        if not (level := levels.get(depth)):
            return "- "
        counts = self._counts.setdefault(found.shape, {})
        counts[depth] = found.starts.pop(depth, counts.get(depth, level.start - 1) + 1)
        for at, each in levels.items():
            if at < depth:
                counts.setdefault(at, each.start)
            elif at > depth and each.restarts:
                counts.pop(at, None)
        if level.form == "bullet":
            return "- "

        def number(part: re.Match[str]) -> str:
            named = levels.get(at := int(part[1]) - 1, level)
            return _spelled(counts.get(at, named.start), "decimal" if level.legal else named.form)

        return f"{re.sub('%([1-9])', number, level.text)} ".lstrip()


def _spelled(number: int, form: str) -> str:
    match form if 0 < number < 400 else "":
        case "none":
            return ""
        case "decimalZero":
            return f"{number:02}"
        case "lowerLetter":
            return chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
        case "lowerRoman":
            value, letters = next(each for each in _ROMAN if each[0] <= number)
            return letters + (_spelled(number - value, form) if number > value else "")
        case "upperLetter" | "upperRoman":
            return _spelled(number, form.replace("upper", "lower")).upper()
        case "decimalEnclosedCircle" | "decimalEnclosedCircleChinese" if number <= 20:
            return chr(ord("①") + number - 1)
        case _ if "Counting" in form and 0 < number < 400:
            return _in_chinese(number)
    return str(number)


def _in_chinese(number: int) -> str:
    hundreds, tens, ones = (_DIGITS[int(digit)] for digit in f"{number:03}")
    return (
        f"{hundreds}百{tens}十{ones}".replace("零百", "")
        .replace("零十", "零")
        .strip("零")
        .replace("一十", "十" if number < 20 else "一十")
    )
