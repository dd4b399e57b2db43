"""posting, a Textual app of like finish: its start, and its cost while it idles."""

import json
import sys
from pathlib import Path

from benchmarks.workloads.seat import Seat


def main(folder: str) -> None:
    command = [str(Path(sys.executable).with_name("posting")), "--collection", folder]
    homes = {"XDG_CONFIG_HOME": f"{folder}/config", "XDG_DATA_HOME": f"{folder}/data"}
    # The first start warms the caches, as it does for the console.
    with Seat(command, homes) as seat:
        seat.sees("Send")
    with Seat(command, homes) as seat:
        print(json.dumps({"ms": seat.sees("Send"), **seat.idle_figures()}))


if __name__ == "__main__":
    main(sys.argv[1])
