"""A picture, or a page of a PDF, as a JPEG of a size that every model takes."""

import io

from PIL import Image, ImageOps

from squad_core.documents.pdf.document import open_pdf
from squad_core.locales import counted, phrase
from squad_core.model import limits
from squad_core.model.errors import InvalidInput

_SIDE = 2000
"""Anthropic takes no more in a request with many images."""
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")


def draw_page(data: bytes, number: int) -> tuple[bytes, int]:
    """The JPEG, and how many pages there are."""
    with open_pdf(data) as document:
        _check_page(number, len(document))
        page = document[number - 1]
        return _jpeg(page.render(scale=(_SIDE - 1) / max(page.get_size())).to_pil()), len(document)


def draw_picture(data: bytes, number: int) -> tuple[bytes, int]:
    """As `draw_page`. A scanner's TIFF has a frame for each page."""
    Image.MAX_IMAGE_PIXELS = None
    with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
        _check_page(number, pages := getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1)
        picture.seek(number - 1)
        if picture.width * picture.height > limits.PICTURE_PIXELS:
            raise InvalidInput(
                phrase("It has over {limit:,} pixels. Scale it down.", limit=limits.PICTURE_PIXELS)
            )
        picture.draft("RGB", (_SIDE, _SIDE))
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    upright.thumbnail((_SIDE, _SIDE))
    return _jpeg(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)), pages


def _check_page(number: int, pages: int) -> None:
    if number > pages:
        raise InvalidInput(phrase("It has only {pages}.", pages=counted(pages, "page")))


def _jpeg(picture: Image.Image) -> bytes:
    picture.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()
