"""The part of the new-run form that says what will happen."""

from collections import defaultdict
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Static

from squad_core.locales import counted, tr, worded
from squad_core.model.errors import SquadError
from squad_core.model.gate_descriptions import rights_of
from squad_core.model.options import DEFAULT_MAX_COST, DEFAULT_MAX_TOKENS, EntryMode, Options, SpecReview
from squad_core.model.plans import RunRequest
from squad_core.model.plugins import BUILT_IN_AGENT, TOPOLOGIES
from squad_core.model.roles import Mode, Role, Shell, WebAccess
from squad_core.model.settings import Settings
from squad_core.starting.preview import Preview
from squad_tui import figures
from squad_tui.console.dialogs.fields import Field, field_of
from squad_tui.console.dialogs.frame import DialogButton
from squad_tui.console.screens.starting.providers import destination
from squad_tui.console.themes import speaker
from squad_tui.console.widgets.text import safe

_MOST_NAMED = 8


class RunSummary(VerticalGroup):
    """The plan, who works and with which rights, the budget, and where the goal is sent."""

    DEFAULT_CSS = """
    RunSummary {
        margin: 1 0;
        border-top: solid $border-blurred;
        border-title-color: $text-muted;
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.border_title = f" {tr('What will happen')} "
        self.broken: Sequence[str] = ()
        """What is wrong with each registered file that cannot be read."""
        self._plan, self._team, self._budget, self._model = (Static("…", classes="said") for _ in range(4))

    def compose(self) -> ComposeResult:
        yield Field(tr("Plan"), self._plan)
        yield Field(tr("Team"), self._team)
        yield Field(tr("Budget"), self._budget)
        yield Field(tr("Model"), self._model, DialogButton(tr("Connect…"), "connect"))

    def show(self, request: RunRequest, preview: Preview, settings: Settings, sandboxed: bool) -> None:
        self._show_plan(safe("\n".join(filter(None, [_plan(request, preview), _mode(preview.mode)]))))
        self._team.update(_team(preview.roles, sandboxed))
        if preview.on_offer:
            field_of(self._team).say(tr("You have no roles yet, so the run first offers these."))
        else:
            field_of(self._team).say(
                "" if preview.steps else tr("The plan picks from these, and may propose more.")
            )
        self._budget.update(safe(_budget(preview.options)))
        self._show_model(settings, preview.roles, preview.options)

    def show_problem(self, error: SquadError, settings: Settings) -> None:
        self._show_plan(safe(f"▲ {worded(error)}", "$warning"))
        for each in self._team, self._budget:
            each.update("…")
        field_of(self._team).say()
        self._show_model(settings, (), Options())

    def _show_plan(self, said: Content) -> None:
        self._plan.update(said)
        field_of(self._plan).say("\n".join(f"▲ {each}" for each in self.broken), "$warning")

    def _show_model(self, settings: Settings, roles: Sequence[Role], options: Options) -> None:
        line, remarks = destination(settings, roles, options.backend, options.model, options.planner)
        self._model.update(line)
        if remarks or not field_of(self._model).complaining:
            field_of(self._model).say(remarks)


def _plan(request: RunRequest, preview: Preview) -> str:
    options, blueprint, steps = preview.options, preview.blueprint, counted(preview.steps, "step")
    reviewed = preview.mode is not Mode.AUTO and options.spec_review is not SpecReview.NEVER
    if options.entry is EntryMode.DIRECT:
        how = tr("One role does it in one step, unchecked.")
    elif options.planner == "llm":
        how = (
            tr("A model writes the plan, and you review it.") if reviewed else tr("A model writes the plan.")
        )
    elif not preview.steps:
        how = tr("It is laid out when the run starts.")
    elif options.topology:
        how = worded(TOPOLOGIES[options.topology].summary)
    elif blueprint and blueprint.steps:
        how = tr("{steps}, ready-made.", steps=steps)
    else:
        how = tr("{steps}, by the standard plan.", steps=steps)
    if not blueprint or request.blueprint or request.workflow:
        return how
    name = safe(blueprint.name or blueprint.key, one_line=True).plain
    if request.task_key:
        return tr("It follows the blueprint “{name}”. {how}", name=name, how=how)
    return tr("Your goal matches the blueprint “{name}”. {how}", name=name, how=how)


def _mode(mode: Mode) -> str:
    if mode is Mode.AUTO:
        return tr("Unattended: it never waits for you, and approves nothing.")
    return tr("It fails if it needs a decision.") if mode is Mode.DISABLED else ""


def _team(roles: Sequence[Role], sandboxed: bool) -> Content:
    """Roles with the same rights are named together, above those rights."""
    alike: defaultdict[tuple[str, bool], list[Role]] = defaultdict(list)
    for role in roles:
        shell, confined = role.bash_permission is not Shell.DENY, sandboxed and role.backend == BUILT_IN_AGENT
        where = tr(", sandboxed") if confined else tr(", not sandboxed")
        rights = rights_of(role, where).removeprefix(f"{BUILT_IN_AGENT} · ")
        alike[rights, shell or role.web_permission is WebAccess.ALLOW].append(role)
    lines = []
    for (rights, wide), group in alike.items():
        names = [
            safe(each.name or each.key, speaker(each.key), one_line=True) for each in group[:_MOST_NAMED]
        ]
        if len(group) > _MOST_NAMED:
            names.append(safe(f"+{len(group) - _MOST_NAMED:,}"))
        lines += [Content("  ").join(names), safe(rights, "$warning" if wide else "$text-muted")]
    return Content("\n").join(lines)


def _budget(options: Options) -> str:
    if options.has_default_budget:
        tokens = figures.round_amount(DEFAULT_MAX_TOKENS)
        said = tr(
            "Up to ${cost}, or {tokens} tokens where the price is unknown.",
            cost=DEFAULT_MAX_COST,
            tokens=tokens,
        )
    elif options.max_cost or options.max_tokens:
        limits = [f"${options.max_cost:,.2f}"] if options.max_cost else []
        limits += (
            [tr("{count} tokens", count=figures.round_amount(options.max_tokens))]
            if options.max_tokens
            else []
        )
        said = tr("Up to {limits}. 0 lifts a limit.", limits=figures.listed(limits))
    elif any(each.max_cost or each.max_tokens for each in options.limits()):
        said = tr("As the option stop_when says.")
    else:
        said = tr("No limit on tokens or cost.")
    if options.deadline_s:
        return tr("{budget} It stops after {time}.", budget=said, time=figures.duration(options.deadline_s))
    return said
