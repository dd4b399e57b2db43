"""The frame of every dialog: a title, a body that scrolls, and a foot that stays in view."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from squad_core.locales import reader, worded
from squad_core.model.errors import SquadError
from squad_core.model.text import Language
from squad_tui.console.widgets.bar import Bar, key_hint
from squad_tui.console.widgets.text import safe

Result = TypeVar("Result")
SUBMIT = "ctrl+s,ctrl+enter"
_TALL = 30


class Dialog(ModalScreen[Result]):
    VERTICAL_BREAKPOINTS = [(0, "-short"), (_TALL, "-tall")]  # noqa: RUF012
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (104, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back"),
        Binding("pageup", "page(-1)", "Scroll up", priority=True),
        Binding("pagedown", "page(1)", "Scroll down", priority=True),
    ]
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        overflow: hidden hidden;
        background: $background 70%;
        & > #frame {
            width: 96;
            max-width: 100%;
            padding: 0 1;
            background: $surface;
            border: round $primary;
            border-title-color: $primary;
            border-title-style: bold;
            border-subtitle-color: $text-muted;
        }
        &.-tall > #frame { padding: 1 2 0 2; }
        #body {
            height: auto;
            scrollbar-size-vertical: 1;
            scrollbar-background: $surface;
            scrollbar-color: $border-blurred;
        }
        #body:focus { scrollbar-color: $primary; }
        #foot {
            border-top: solid $border-blurred;
            border-title-align: right;
            border-title-color: $accent;
        }
        &.-tall #foot { margin-top: 1; }
        #problem { display: none; color: $error; max-height: 4; }
    }
    """

    def __init__(self, title: str, subtitle: str = "", language: Language | None = None) -> None:
        super().__init__()
        self.language = language or Language(reader())
        self.frame = VerticalGroup(id="frame")
        self.frame.border_title = safe(title, one_line=True)
        self.frame.border_subtitle = safe(subtitle, one_line=True) if subtitle else None
        self.body = VerticalScroll(id="body", can_focus=False)
        self._foot = _Foot(id="foot")
        self.problem = Static(id="problem")
        self._leaving: tuple[Result] | None = None
        self._left = False

    def compose_body(self) -> ComposeResult:
        yield from ()

    def compose_foot(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with self.frame:
            with self.body:
                yield from self.compose_body()
            with self._foot:
                yield self.problem
                yield from self.compose_foot()

    def on_mount(self) -> None:
        self.fit()
        self.watch(self.body, "scroll_y", self._say_what_is_hidden)
        self.watch(self.body, "virtual_size", self.fit)

    def on_resize(self) -> None:
        self.fit()

    def fit(self) -> None:
        """CSS cannot make the body as tall as its content and yet give way to the foot."""
        height = self.app.size.height
        around = 6 if height >= _TALL else 2 + self.frame.styles.padding.top
        around += sum(1 for bar in self.query_children(Bar) if bar.display)
        self.body.styles.max_height = max(3, height - around - (self._foot.outer_size.height or 2))
        self.call_after_refresh(self._say_what_is_hidden)

    def complain(self, problem: str | Exception) -> None:
        self.problem.update(safe(worded(problem)))
        self.problem.display = bool(problem)

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """An expected error ends the block, and is shown in the foot."""
        try:
            yield
        except SquadError as error:
            self.complain(f"✖ {worded(error)}")

    def action_back(self) -> None:
        self.leave(cast(Result, None))

    def tell(self, news: str) -> None:
        self.app.notify(safe(news).plain, markup=False)

    def leave(self, result: Result) -> None:
        """Dismisses once. Under another dialog it waits, since dismissing pops whichever is on top."""
        self._leaving = (result,)
        if not self._left and self.app.screen is self:
            self._left = True
            self.dismiss(result)

    def on_screen_resume(self) -> None:
        if self._leaving:
            self.leave(*self._leaving)

    def action_page(self, direction: int) -> None:
        self.body.scroll_relative(y=direction * max(1, self.body.size.height - 1), animate=False)

    def _say_what_is_hidden(self) -> None:
        below = round(self.body.max_scroll_y - self.body.scroll_y)
        more = self.language.counted(below, "more line")
        self._foot.border_title = f"▼ {more} · PgDn" if below > 0 else None


class _Foot(VerticalGroup):
    def on_resize(self) -> None:
        if isinstance(self.screen, Dialog):
            self.screen.fit()


class KeyBar(HorizontalGroup):
    """The last line of a dialog: its keys, and its buttons."""

    DEFAULT_CSS = """
    KeyBar {
        & > Static { width: 1fr; height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        & > DialogButton { margin-left: 1; }
    }
    """

    def __init__(self, keys: dict[str, str], *actions: "DialogButton") -> None:
        self._hints = Static(key_hints(keys))
        super().__init__(self._hints, *actions)

    def offer(self, keys: dict[str, str]) -> None:
        self._hints.update(key_hints(keys), layout=False)


def key_hints(keys: dict[str, str]) -> Content:
    return Content("  ").join(key_hint(key, does).text for key, does in keys.items())


class DialogButton(Button):
    DEFAULT_CSS = """
    DialogButton.-style-default {
        min-width: 0;
        padding: 0 1;
        color: $foreground;
        background: $foreground 12%;
        &:hover { background: $foreground 22%; }
        &.main { color: $background; background: $primary; }
        &:focus { color: $background; background: $accent; text-style: bold; }
        &:disabled { color: $text-muted; background: $foreground 8%; text-style: none; }
    }
    """

    def __init__(self, label: str, id: str, main: bool = False) -> None:
        super().__init__(worded(label), id=id, compact=True, classes="main" if main else "")
        self.active_effect_duration = 0
