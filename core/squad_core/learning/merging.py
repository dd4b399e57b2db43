"""Merges a failure with the stored ones that are like it."""

from hashlib import sha256

from squad_core.learning.pitfall_store import PitfallStore
from squad_core.learning.similarity import LIKE_FAILURE, LIKE_GOAL, alike, fingerprint
from squad_core.model.pitfalls import RECURRENCE, Pitfall
from squad_core.model.text import excerpt
from squad_core.secrets.redaction import Redactor

TEXT_CHARS, _NAME_CHARS = 500, 200
_GOALS, _RUNS, _SKILLS = 3, 20, 20


def cleaned(pitfall: Pitfall, redactor: Redactor) -> Pitfall:
    """The pitfall, redacted and then shortened: half a secret would not be recognised."""

    def names(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(redactor.text(text)[:_NAME_CHARS] for text in texts)

    role, check = names((pitfall.role, pitfall.check))
    return pitfall.but(
        role=role,
        check=check,
        skills=names(pitfall.skills[:_SKILLS]),
        failure=_shortened(redactor.text(pitfall.failure)),
        advice=_shortened(redactor.text(pitfall.advice)),
        goals=tuple(redactor.text(goal)[:TEXT_CHARS] for goal in pitfall.goals[-_GOALS:]),
        runs=names(pitfall.runs[-_RUNS:]),
    )


def portable(pitfall: Pitfall, redactor: Redactor) -> Pitfall:
    """The pitfall for an export or an import, without the paths, which mean nothing elsewhere."""
    return cleaned(pitfall, redactor).but(origins=(), shared=False)


def record(store: PitfallStore, observed: Pitfall) -> Pitfall:
    """Counts what one run saw. The same run never counts twice for one pitfall."""
    known, (run,), (goal,) = _like(store, observed), observed.runs, observed.goals
    if known is None:
        merged = _named(observed)
    elif store.counted(known.id, run):
        return known
    else:
        # What is about to gain confidence must be text that this directory has seen for itself.
        better = known.imported or (observed.by_model and not known.by_model)
        # The operator shared the text that they read, and no later one.
        merged = observed if better and not known.shared else known
        has_goal = alike(goal, [fingerprint(each) for each in known.goals], (1 + LIKE_GOAL) / 2)
        merged = merged.but(
            id=known.id,
            advice_usage=known.advice_usage,
            confidence=min(1.0, round(known.confidence + RECURRENCE, 2)),
            seen=known.seen + 1,
            runs=(*known.runs, run)[-_RUNS:],
            goals=known.goals if has_goal else (*known.goals, goal)[-_GOALS:],
            updated=observed.updated,
        )
    store.put(merged)
    return merged


def take_in(store: PitfallStore, foreign: Pitfall) -> bool:
    """Whether it was new. Confidences are never added up: the more confident of two like pitfalls stays."""
    known = _like(store, foreign)
    if known is None:
        store.put(_named(foreign).but(imported=True))
    elif foreign.confidence > known.confidence:
        store.put(foreign.but(id=known.id, imported=True))
    return known is None


def _like(store: PitfallStore, pitfall: Pitfall) -> Pitfall | None:
    family = store.family(pitfall)
    found = alike(pitfall.failure, [failure for _, failure in family], LIKE_FAILURE)
    return store.pitfall(family[found[0][0]][0] if found else _named(pitfall).id)


def _named(pitfall: Pitfall) -> Pitfall:
    identity = "\0".join([pitfall.role, pitfall.kind, pitfall.check, pitfall.failure, *pitfall.origins])
    return pitfall.but(id=sha256(identity.encode()).hexdigest()[:12])


def _shortened(text: str) -> str:
    """An excerpt is a little longer than its size, and must come through an export and import unchanged."""
    return text.strip() if len(text) <= TEXT_CHARS + 50 else excerpt(text.strip(), TEXT_CHARS)
