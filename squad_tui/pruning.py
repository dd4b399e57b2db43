"""How both faces word a prune."""

from collections import Counter

from squad_core.api.pruning import Pruning, WhySpared
from squad_tui.figures import counted, file_size

_WHY = {
    WhySpared.UNAPPLIED: "with a patch that has not been applied",
    WhySpared.NEEDED: "that another run needs",
    WhySpared.DAMAGED: "that cannot be read",
}


def what_goes(pruning: Pruning) -> str:
    """Such as "2 runs, 1 unused store (47.0 MB)"."""
    counts = {"run": len(pruning.runs), "unused store": len(pruning.stores), "spare tree": len(pruning.trees)}
    listed = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"{listed} ({file_size(pruning.size)})"


def what_stays(pruning: Pruning) -> list[str]:
    counts = Counter(each.why for each in pruning.spared)
    return [f"Spared: {counted(counts[why], 'run')} {words}." for why, words in _WHY.items() if counts[why]]
