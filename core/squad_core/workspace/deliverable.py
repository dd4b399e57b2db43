"""The text of a run's deliverable, put together from its parts without holding it whole."""

from collections.abc import Iterator, Sequence

from squad_core.model.boards import transcript
from squad_core.model.endings import Part
from squad_core.model.state import RunState
from squad_core.workspace.attempts import attempt_folder
from squad_core.workspace.deliveries import INLINE_OUTPUT_BYTES, OUTPUT
from squad_core.workspace.disk import open_regular


def chunks(run_path: str, state: RunState, parts: Sequence[Part], titles: bool = True) -> Iterator[bytes]:
    for index, part in enumerate(parts):
        if index:
            yield b"\n\n"
        if part.title and titles:
            yield f"## {part.title}\n\n".encode()
        if not part.step:
            yield (transcript(state.chat) if part.transcript else part.text).encode()
            continue
        row = state.steps[part.step]
        delivery = row.delivery(part.attempt)
        if delivery and delivery.output_file and delivery.output_file.size > INLINE_OUTPUT_BYTES:
            with open_regular(f"{attempt_folder(run_path, row, part.attempt)}/{OUTPUT}") as file:
                yield from iter(lambda: file.read(1 << 20), b"")
        elif delivery:
            yield delivery.output.encode()
