"""The font for Chinese. Without one, charts and PDFs would silently show boxes."""

import re
import shutil
import subprocess
import sys

from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput

_CHINESE = re.compile("[\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff01-\uff60]")
_PREFERRED = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "WenQuanYi Micro Hei",
)
_ON_EVERY_MAC = "Hiragino Sans GB"


def chinese_font() -> str:
    """The family to set Chinese in, a sans-serif if there is one. Empty if none is installed. It blocks."""
    if sys.platform == "darwin":
        return _ON_EVERY_MAC
    if not shutil.which("fc-list"):
        return ""
    command = ["fc-list", "--format", "%{family[0]}\n", ":lang=zh-cn:scalable=true"]
    families = sorted(
        subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    )
    return next((each for each in (*_PREFERRED, *families) if each in families), "")


def font_for(text: str) -> str:
    """The family for the Chinese in a text, or empty if it has none. Raises if that would be drawn as boxes."""
    if not _CHINESE.search(text):
        return ""
    if family := chinese_font():
        return family
    raise InvalidInput(
        phrase(
            "No Chinese font is installed, so Chinese would be drawn as boxes."
            " Install one, such as with: sudo apt install fontconfig fonts-noto-cjk"
        )
    )
