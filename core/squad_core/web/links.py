"""The links of a web page, which its text leaves out and an agent needs to go further."""

import html
import re
from contextlib import suppress
from itertools import islice
from urllib.parse import urldefrag, urljoin

_MOST_LISTED, _MOST_TRIED = 100, 1000
_LONGEST = 1000
_HREF = re.compile(r"""\shref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)
_BASE = re.compile(r"<base\s[^<>]*", re.IGNORECASE)
_ANCHOR = re.compile(r"<a(\s[^<>]*)>((?:[^<]|<(?!/?a\b)){0,2000}+)</a", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


def links_in(page: str, text: str, address: str) -> str:
    """A section that lists the links whose words are in the page's `text`, and so few of those in its menus."""
    base = _BASE.search(page)
    start = (base and _target(base[0], address)) or address
    packed = "".join(text.split())
    links: dict[str, str] = {}
    for anchor in islice(_ANCHOR.finditer(page), _MOST_TRIED):
        words, target = html.unescape(_TAG.sub("", anchor[2])).split(), _target(anchor[1], start)
        if words and target not in ("", address) and len(links) < _MOST_LISTED and "".join(words) in packed:
            links.setdefault(target, " ".join(words)[:100])
    listed = "".join(f"{words}: {target}\n" for target, words in links.items())
    return listed and f"\n[Links on the page]\n{listed}"


def _target(tag: str, start: str) -> str:
    """Empty unless it is a web address."""
    with suppress(ValueError):
        if found := _HREF.search(tag):
            target = urldefrag(urljoin(start, html.unescape("".join(found.groups(""))).strip())).url
            if target.startswith(("http://", "https://")) and len(target) <= _LONGEST:
                return target
    return ""
