from pathlib import Path

import pytest
from textual.color import Color

import squad_themes
from squad_core.model.errors import InvalidInput
from squad_tui.console import themes
from tests.console.harness import console, opened, sees
from tests.runs import until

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


def background(app):
    return app.screen.styles.background.hex.lower()


async def test_the_theme_that_was_chosen_is_worn_from_the_start(data):
    async with opened(data) as pilot:
        await pilot.press("t")
        await until(lambda: pilot.app.link.squad.settings.theme == "high-contrast")
    assert console(data).theme == "high-contrast"


async def test_an_own_theme_reloads_as_it_is_edited_and_outlasts_a_mistake(data):
    (data / "themes").mkdir(parents=True)
    (data / "config.toml").write_text('theme = "mine"')
    (path := data / "themes" / "mine.toml").write_text(DARK.replace("#14161e", "#101010"))
    async with opened(data) as pilot:
        assert background(pilot.app) == "#101010"
        path.write_text(DARK.replace("#14161e", "#202020"))
        await until(lambda: background(pilot.app) == "#202020")
        path.write_text(DARK.replace("#14161e", "black"))
        await sees(pilot, "#7aa7f7", "background")
        assert background(pilot.app) == "#202020"
        path.unlink()
        await until(lambda: background(pilot.app) == "#14161e")


async def test_a_theme_that_is_not_there_is_named(data):
    data.mkdir()
    (data / "config.toml").write_text('theme = "ligth"')
    async with opened(data) as pilot:
        await sees(pilot, "'ligth'", "'light'")
