"""Ranks roles and blueprints by the words that they share with a text, in Chinese as in English."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role

_KEYWORD, _SKILL, _NAME, _DESCRIPTION = 3.0, 2.0, 2.0, 2.0
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:\+\+|#)?")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").fullmatch
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ies|ied|ing|es|ed|(?<!s)s|e|y)\Z")
_FILLER = (
    "a an and any are as at be by can do does for from has have how in into is it its of on one or our that"
    " the their them then this to up use what when which who will with work you your"
    " 的 了 和 与 及 并 或 是 在 把 对 为 一 个 这 我 你 请"
)


def recommend(query: str, roles: Iterable[Role]) -> list[tuple[Role, float]]:
    """The roles that fit at all, best first. Equal ones keep their order."""
    text = _Text(query)
    scored = [(role, _score(text, role)) for role in roles]
    return sorted((each for each in scored if each[1] > 0), key=lambda each: -each[1])


def match_blueprint(goal: str, blueprints: Iterable[Blueprint]) -> Blueprint | None:
    by_key = {each.key: each for each in blueprints}
    key = best_match(goal, [(each.key, each.keywords) for each in by_key.values()])
    return by_key[key] if key else None


def best_match(goal: str, candidates: Iterable[tuple[str, tuple[str, ...]]]) -> str | None:
    """The key with the most keywords in the goal; then the longest keywords; then the first key."""
    hits = [(key, keywords) for key, keywords in candidates if keywords]
    if not hits:
        return None
    text = _Text(goal)
    matches = [(each, found) for each, keywords in hits if (found := text.found(keywords))]
    matches.sort(key=lambda match: (-len(match[1]), -sum(map(len, match[1])), match[0]))
    return matches[0][0] if matches else None


def terms_of(text: str) -> set[str]:
    return _terms(_words(text))


class _Text:
    def __init__(self, text: str) -> None:
        words = _words(text)
        self._spaced = f" {' '.join(words)} "
        self.terms = _terms(words)

    def found(self, phrases: Iterable[str]) -> set[str]:
        """The phrases that occur as whole words."""
        spaced = {" ".join(_words(phrase)) for phrase in phrases}
        return {phrase for phrase in spaced if phrase and f" {phrase} " in self._spaced}


def _score(text: _Text, role: Role) -> float:
    skills = text.found(role.skills)
    # A skill that is a long phrase seldom occurs whole, so its words count as the description's do.
    loose = [role.description, *(skill for skill in role.skills if not text.found([skill]))]
    shared = len(text.terms & {term for each in loose for term in terms_of(each)})
    return round(
        _KEYWORD * len(text.found(role.keywords))
        + _SKILL * len(skills)
        + _NAME * bool(text.found(name for name in (role.key, role.name) if len(name) > 1))
        # However long a description is, it counts for less than one keyword.
        + _DESCRIPTION * shared / (shared + 1),
        2,
    )


def _words(text: str) -> list[str]:
    """Each Chinese character is a word, so a phrase is found with or without spaces around it."""
    return [_stem(word) for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold())]


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """Makes one word of "write" and "writing", or "plan" and "planning", but not of "plan" and "plane"."""
    stem = _ENDING.sub("", word)
    if stem == word:
        return word
    if word.endswith(("ing", "ed")) and re.search(r"([bgmnprt])\1\Z", stem):
        return stem[:-1]
    if word[len(stem) :] in ("y", "ies", "ied"):
        return stem + "y"
    short = re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", stem)
    return stem + "e" if short and word != stem + "s" else stem


@lru_cache(maxsize=1)
def _filler() -> frozenset[str]:
    return frozenset(_words(_FILLER))


def _terms(words: list[str]) -> set[str]:
    """What carries meaning in free text: words, and pairs of Chinese characters."""
    telling = set(words) - _filler()
    characters = set(filter(_IS_UNSPACED, telling))
    pairs = {a + b for a, b in pairwise(words) if a in characters and b in characters}
    return pairs | {word for word in telling - characters if len(word) > 1}
