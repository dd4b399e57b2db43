"""Picks the pitfalls that a run's planner and each of its roles are given."""

from collections.abc import Collection, Sequence
from itertools import chain, islice
from pathlib import Path

from squad_core.learning.merging import TEXT_CHARS
from squad_core.learning.pitfall_store import opened
from squad_core.learning.similarity import LIKE_GOAL, alike
from squad_core.model.keyword_ranking import terms_of
from squad_core.model.pitfalls import Pitfall
from squad_core.model.plans import GivenPitfall
from squad_core.model.roles import Role

MOST_GIVEN = 3
_CANDIDATES = 60


def like_goal(data: Path, goal: str, origins: Collection[str] = ()) -> list[Pitfall]:
    """The pitfalls that a run with these origins may have, those of the nearest goals first.

    One failure is enough for the same goal on the same project. Otherwise a pitfall must be confident.
    """
    with opened(data) as store:
        ids, goals = store.topics()
        nearest: dict[str, float] = {}
        for index, likeness in alike(goal, goals, LIKE_GOAL):
            nearest.setdefault(ids[index], likeness)
        confident = map(store.pitfall, list(nearest))
        once = [
            each
            for each in store.seen_once_under(goal[:TEXT_CHARS])
            if not each.imported and bool(each.origins) == bool(origins)
        ]
        nearest |= {each.id: 1 for each in once}
        found = (each for each in chain(once, confident) if each and each.may_reach(origins))
        return sorted(islice(found, _CANDIDATES), key=lambda each: (-nearest[each.id], -each.confidence))


def share_out(
    candidates: Sequence[Pitfall], roles: Sequence[Role], planner: bool
) -> tuple[GivenPitfall, ...]:
    """Assigns the pitfalls to the roles. `planner` says whether the planner read the first of them."""
    skills = {each.id: terms_of(", ".join(each.skills)) for each in candidates}
    chosen = {role.key: _for_role(candidates, skills, role) for role in roles}
    given = (
        GivenPitfall(
            id=each.id,
            lesson=each.lesson,
            roles=tuple(key for key, ids in chosen.items() if each.id in ids),
            planner=planner and place < MOST_GIVEN,
        )
        for place, each in enumerate(candidates)
    )
    return tuple(each for each in given if each.roles or each.planner)


def _for_role(candidates: Sequence[Pitfall], skills: dict[str, set[str]], role: Role) -> list[str]:
    """Its own first, then those of roles with like skills, then those where either role lists no skills."""
    own = terms_of(", ".join(role.skills))
    ranked = [
        *(each.id for each in candidates if each.role and each.role in (role.key, role.base_role)),
        *(each.id for each in candidates if own & skills[each.id]),
        *(each.id for each in candidates if not (own and skills[each.id])),
    ]
    return list(dict.fromkeys(ranked))[:MOST_GIVEN]
