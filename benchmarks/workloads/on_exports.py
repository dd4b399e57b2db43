"""Times the export of a report in each format: `FOLDER ROUND SECTIONS`."""

import asyncio
import json
import sys
import time
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks.workloads.job import require
from squad_core import Squad
from squad_core.backends.contract import Assignment

_PROSE = "Sales grew by **9.2%** in the quarter, led by the regions that took on a new distributor. " * 6


def _section(number: int, folder: Path) -> str:
    chart = Image.new("RGB", (1200, 600), "white")
    ImageDraw.Draw(chart).rectangle((100, number % 500, 400, 600), "teal")
    chart.save(folder / f"{number}.png")
    prose = "".join(f"{_PROSE}[^{number}-{at}]\n\n[^{number}-{at}]: market.pdf\n\n" for at in range(5))
    rows = "".join(f"| Product {at} | {at * 7919:,} | {at}% | Steady |\n" for at in range(20))
    table = f"| Product | Sales | Share | Trend |\n|---|---|---|---|\n{rows}"
    return f"## Region {number}\n\n{prose}{table}\n![Sales]({number}.png)\n\n"


async def main(folder: str, _round: str, sections: str) -> None:
    async def write(assignment: Assignment) -> str:
        return "# Sales\n\n" + "".join(_section(number, assignment.folder) for number in range(int(sections)))

    times = {}
    async with Squad(Path(folder, "data")) as squad:
        squad.add_role({"key": "writer"}, write)
        squad.add_blueprint({"key": "report", "steps": [{"id": "write", "role": "writer", "task": "Write."}]})
        run = await squad.wait(await squad.start("Write the report", task_key="report"))
        for format in ("docx", "pdf", "html"):
            started = time.perf_counter()
            document = squad.document(run.id, format)
            times[format] = time.perf_counter() - started
            require(not document.warnings, f"The export left something out: {document.warnings}")
    print(json.dumps(times))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
