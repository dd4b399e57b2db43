from pathlib import Path

import pytest
from textual.color import Color

import squad_themes
from squad_core.model.errors import InvalidInput
from squad_tui import themes

DARK = (Path(squad_themes.__file__).parent / "dark.toml").read_text()


def luminance(color):
    channels = (((part + 0.055) / 1.055) ** 2.4 for part in Color.parse(color).normalized)
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), channels, strict=True))


@pytest.mark.parametrize("theme", themes.built_in(), ids=lambda theme: theme.name)
def test_text_has_a_contrast_of_four_and_a_half(theme):
    named = [color for name, color in theme.variables.items() if name.startswith(("speaker", "text-muted"))]
    for color in (
        theme.foreground,
        theme.primary,
        theme.accent,
        theme.warning,
        theme.error,
        theme.success,
        *named,
    ):
        darker, lighter = sorted([luminance(color), luminance(theme.background)])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, color


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("accent =", "acent =", "Did you mean 'accent'"),
        ('"#bfa0f5"', '"purple"', "for accent"),
        ("dark = true", "", "needs `dark"),
        ("[colors]", "[colors", "cannot be read"),
    ],
)
def test_a_broken_theme_is_refused_by_name(tmp_path, old, new, told):
    (path := tmp_path / "mine.toml").write_text(DARK.replace(old, new))
    with pytest.raises(InvalidInput, match=f"mine.toml.*{told}"):
        themes.load(path)
