"""Takes secrets out of what is stored or sent for people to read."""

import re
from collections.abc import Iterable

from pydantic import JsonValue
from pydantic_core import to_json

MARK = "[redacted]"
_NAME = r"(?:api[_-]?key|password)"
_ASSIGNED = rf"{_NAME}\\?[\"']?[ \t]*[:=：][ \t]*"
_SHAPES = re.compile(
    r"(?<![A-Za-z0-9])sk-[\w-]{8,}"
    r"|(?<![\w-])eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*"
    r"|(?P<bearer>bearer[ \t]+)[\w.~+/=-]{6,}"
    rf"|(?P<name>{_ASSIGNED})(?:\\?\"[^\"\n]*\"|'[^'\n]*'|[!-+\--:<-~]+)",
    re.IGNORECASE | re.ASCII,
)
_OPEN_ENDED = re.compile(
    rf"(?:bearer[ \t]+[!-~]*|{_NAME}\\?[\"']?[ \t]*|{_ASSIGNED}(?:\\?\"[^\"\n]*|'[^'\n]*|[!-~]*))\Z",
    re.IGNORECASE,
)
_SIGNS = ("sk-", "eyj", "bearer", "key", "password")
_WORD = "".join(map(chr, range(0x21, 0x7F)))
_LONGEST_SECRET = 16_384


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.use(secrets)

    def use(self, secrets: Iterable[str]) -> None:
        """Feeds and logs keep the redactor that they were opened with, so it learns new secrets in place."""
        # Local servers take placeholders such as "x" as their key; hiding those would shred all text.
        self._secrets = sorted((each for each in secrets if len(each) >= 6), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MARK)
        if not _has_sign(text):
            return text
        return _SHAPES.sub(lambda found: (found["bearer"] or found["name"] or "") + MARK, text)

    def may_alter(self, values: object) -> bool:
        """One look at many values. If false, `value` would leave each as it is."""
        whole = to_json(values).decode()
        return _has_sign(whole) or any(to_json(secret)[1:-1].decode() in whole for secret in self._secrets)

    def value(self, value: JsonValue) -> JsonValue:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(each) for each in value]
        if isinstance(value, dict):
            return {key: MARK if _names_secret(key) else self.value(each) for key, each in value.items()}
        return value

    def settled(self, stream: str) -> int:
        """How much of a stream's text is safe to redact now. The rest may be the start of a secret."""
        start = max(0, len(stream) - _LONGEST_SECRET)
        cut = start + len(stream[start:].rstrip(_WORD))
        if found := _OPEN_ENDED.search(stream, start):
            cut = min(cut, found.start())
        for secret in _SHAPES.finditer(stream, start):
            if secret.start() < cut < secret.end():
                return secret.start()
        return cut


def _has_sign(text: str) -> bool:
    return any(map(text.lower().__contains__, _SIGNS))


def _names_secret(key: str) -> bool:
    return key.lower().endswith(("password", "api_key", "api-key", "apikey"))
