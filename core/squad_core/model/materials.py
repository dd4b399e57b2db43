"""The files that a run starts with."""

from collections.abc import Sequence
from enum import StrEnum

from squad_core.locales import phrase
from squad_core.model.contract import Contract
from squad_core.model.outcomes import StepFile
from squad_core.model.reasons import ReasonText

_ANNOUNCED = 40


class Encoding(StrEnum):
    UTF_8 = "UTF-8"
    UTF_16 = "UTF-16"
    GBK = "GBK"
    BIG5 = "Big5"
    SHIFT_JIS = "Shift-JIS"
    EUC_KR = "EUC-KR"
    WINDOWS_1252 = "Windows-1252"

    def doubt(self, where: str) -> str:
        """What to tell the operator, if anything. Bytes do not say which legacy encoding they are in."""
        if self in (Encoding.UTF_8, Encoding.UTF_16):
            return ""
        return phrase(
            "{where} is not UTF-8, and was read as {encoding}. If that is wrong, save it as UTF-8.",
            where=where,
            encoding=self,
        )


class Material(Contract):
    path: str
    """Under context/materials/."""
    size: int
    sha256: str = ""
    text_path: str = ""
    """Under context/materials_text/; empty when it gave no text."""
    problem: ReasonText = ""
    """Why it gave no text."""
    encoding: Encoding | None = None
    """The one that a plain text was read in."""
    origin: str = ""
    """The file or folder that the operator named, as an absolute path."""
    contents: ReasonText = ""
    """What a document holds, such as "12 slides"."""

    @property
    def notice(self) -> str:
        if self.problem:
            return phrase("The material {path} gave no text. {problem}", path=self.path, problem=self.problem)
        return self.encoding.doubt(phrase("The material {path}", path=self.path)) if self.encoding else ""


class Given(Contract):
    """A text in context/ that every working step is shown, such as the deliverable that it revises."""

    title: str
    name: str
    files: tuple[StepFile, ...] = ()
    """The files that came with it, each as `<step>/<its path there>` under `folder`."""
    author: str = ""
    """The revised run's step whose conversation and files the revision takes up."""
    wrote_output: bool = False
    """That step wrote output.md itself."""

    @property
    def folder(self) -> str:
        return self.name.rpartition(".")[0]


def announced(materials: Sequence[Material]) -> str:
    """What agents are told of materials that came after the run began."""
    lines = [
        f"- materials/{each.path}" + (f" (no text: {each.problem})" if each.problem else "")
        for each in materials[:_ANNOUNCED]
    ]
    more = [f"- and {len(materials) - _ANNOUNCED:,} more"] if materials[_ANNOUNCED:] else []
    return "\n".join(["I have added to the materials:", *lines, *more])
