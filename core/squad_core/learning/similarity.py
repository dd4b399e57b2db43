"""How alike two goals, or two failures, are."""

from collections.abc import Sequence
from zlib import crc32

from rapidfuzz import process
from rapidfuzz.distance import Indel

from squad_core.model.keyword_ranking import terms_of

LIKE_GOAL = 0.4
LIKE_FAILURE = 0.6
_READ_CHARS = 600


def fingerprint(text: str) -> str:
    """One character for each term, in order, so that the Indel similarity of two is their Dice coefficient.

    Numbers are left out: timings and line numbers differ between two cases of the same failure.
    """
    terms = {term for term in terms_of(text[:_READ_CHARS]) if not term[0].isdigit()} or {text.strip()}
    return "".join(sorted({chr(0x10000 + crc32(term.encode()) % 0x100000) for term in terms}))


def alike(text: str, fingerprints: Sequence[str], least: float) -> list[tuple[int, float]]:
    """The index and the likeness of each fingerprint that reaches `least`, the nearest first."""
    found = process.extract(
        fingerprint(text), fingerprints, scorer=Indel.normalized_similarity, score_cutoff=least, limit=None
    )
    return [(index, score) for _, score, index in found]
