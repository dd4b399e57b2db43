"""How both faces word a prune."""

from collections import Counter

from squad_core.api.pruning import Pruning, WhySpared
from squad_core.locales import phrase, tr
from squad_tui.figures import counted, file_size, listed

_WHY = {
    WhySpared.UNAPPLIED: phrase("Spared: {runs} with a patch that has not been applied."),
    WhySpared.NEEDED: phrase("Spared: {runs} that another run needs."),
    WhySpared.DAMAGED: phrase("Spared: {runs} that cannot be read."),
}


def what_goes(pruning: Pruning) -> str:
    """Such as "2 runs, 1 unused store (47.0 MB)"."""
    counts = [
        pruning.runs and counted(len(pruning.runs), "run"),
        pruning.stores and counted(len(pruning.stores), "unused store"),
        pruning.trees and counted(len(pruning.trees), "spare tree"),
    ]
    return tr("{} ({})", listed(filter(None, counts)), file_size(pruning.size))


def what_stays(pruning: Pruning) -> list[str]:
    counts = Counter(each.why for each in pruning.spared)
    return [tr(words, runs=counted(counts[why], "run")) for why, words in _WHY.items() if counts[why]]
