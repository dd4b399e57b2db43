"""Pictures and scans among the materials, and files that gave no text."""

import io
import random
import re

import pytest
from PIL import Image

from squad_core.documents.reader_process import Kind
from squad_core.documents.reading import draw
from squad_core.llm.vision import CANNOT_SEE
from tests.backends.agent.agents import begin, job
from tests.documents.documents import pdf, saved
from tests.providers import connect, serve
from tests.providers.base import Turn
from tests.repositories import write

PAPER = Image.new("RGB", (300, 400), "white")


@pytest.fixture
def reading(data, monkeypatch, tmp_path):
    """Gives the request that follows these calls of read_file on these materials."""

    async def read(files, *calls):
        with serve("openai", [Turn(calls=[("read_file", each) for each in calls]), "Done."]) as server:
            connect(monkeypatch, server)
            await begin(data, job({}), materials=[write(tmp_path / "given", files)])
        assert not server.refused
        return server.requests[-1]

    return read


async def test_pictures_and_scanned_pages_reach_a_model_that_can_see(reading):
    photo = saved(Image.frombytes("RGB", (1200, 1200), random.Random(0).randbytes(3 * 1200**2)), "PNG")
    files = {"a.png": saved(PAPER, "PNG"), "large.png": photo, "fax.tif": saved(PAPER, "TIFF")}
    files |= {"scan.pdf": pdf(["", ""]), "mixed.pdf": pdf(["Words", ""])}
    calls = [{"path": f"materials/{name}"} for name in files]
    asked = await reading(files, *calls, *({"path": "materials/mixed.pdf", "page": page} for page in (2, 3)))
    assert asked.images == 5
    assert "page 1 of 2 of materials/scan.pdf, as an image. Go on with page=2." in asked.results[3]
    assert "read_file shows it with page=2" in asked.results[4]
    assert "only 2 pages" in asked.results[6]
    assert "2 pages (1 with no text)" in asked.text


async def test_a_model_that_cannot_see_is_told_so_and_a_file_with_no_text_says_why(reading, monkeypatch):
    monkeypatch.setattr("squad_core.llm.vision._SEEING", re.compile("nothing"))
    files = {"scan.pdf": pdf([""]), "locked.pdf": pdf(["a"], encrypted=True)}
    asked = await reading(files, *({"path": f"materials/{name}"} for name in files))
    assert not asked.images and CANNOT_SEE in asked.results[0]
    assert "This file gave no text. It is encrypted." in asked.results[1]


def test_a_photo_is_turned_upright_and_scaled_down():
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (4000, 1000)).save(file := io.BytesIO(), "JPEG", exif=exif)
    assert Image.open(io.BytesIO(draw(Kind.PICTURE, file.getvalue(), 1).jpeg)).size == (500, 2000)
