"""What a run is called in lists, and how revisions stand under their run. It imports no pydantic."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from squad_core.locales import phrase

NAME_SIZE = 160


def name_of(goal: str, title: str = "") -> str:
    """The title that the operator gave, or else the first line of the goal."""
    line = (title or goal).lstrip()[: NAME_SIZE + 1].partition("\n")[0].rstrip()
    return line if len(line) <= NAME_SIZE else line[: NAME_SIZE - 1] + "…"


def titled(name: str, lineage: str, revision: int = 0) -> str:
    """A fork or a revision has its original's goal, and must not be taken for it. Pass the result to `worded`."""
    if lineage == "revision":
        return phrase("Revision {number}: {name}", number=revision or 1, name=name)
    return phrase("Fork: {name}", name=name) if lineage == "fork" else name


def grouped(order: Iterable[str], originals: Mapping[str, str]) -> tuple[list[str], set[str]]:
    """The runs with each revision under its original, oldest first, and the revisions that were so placed.

    A group takes the place of its first member. `originals` has the original of each revision.
    """
    order = list(order)
    listed, revisions = set(order), defaultdict(list)
    heads: dict[str, str] = {}
    for run_id in sorted(listed & originals.keys()):
        # A revision that an earlier version made names only the run before it.
        if (head := heads.get(originals[run_id], originals[run_id])) in listed and head < run_id:
            heads[run_id] = head
            revisions[head].append(run_id)
    if not heads:
        return order, set()
    groups = dict.fromkeys(heads.get(run_id, run_id) for run_id in order)
    return [each for head in groups for each in (head, *revisions.get(head, ()))], set(heads)
