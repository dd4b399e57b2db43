"""The console: wiring only."""

from textual.app import App

from squad_tui import themes
from squad_tui.link import Link


class Console(App[str]):
    def __init__(self, link: Link, run: str = "", theme: str = themes.DEFAULT) -> None:
        super().__init__()
        self.link = link
        for each in themes.built_in():
            self.register_theme(each)
        self.theme = theme
