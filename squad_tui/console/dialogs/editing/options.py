"""The form of a blueprint's run options."""

from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from pydantic import JsonValue
from textual.widget import Widget

from squad_core.model.contract import Contract
from squad_core.model.options import (
    AdjustmentApproval,
    Condition,
    Durability,
    EntryMode,
    Options,
    Quotas,
    SpecReview,
)
from squad_core.model.text import Language
from squad_core.topologies.group_chat import ChatPolicy
from squad_tui.console.dialogs.amounts import BUDGETS
from squad_tui.console.dialogs.editing.editor import Editor, given
from squad_tui.console.dialogs.editing.field_slots import YES_OR_NO, Budget, Paragraph, Picked, Slot
from squad_tui.console.dialogs.editing.rows import PartSlot, RowsSlot, Summaries
from squad_tui.console.dialogs.editing.steps import Roles, checks_slot, role_options
from squad_tui.console.dialogs.fields import MODES
from squad_tui.console.dialogs.form import wrong

if TYPE_CHECKING:
    from squad_core import Squad

_fields = cache(lambda: Options().all_fields())
_UNSET = ("", "Default", "")


def _number(name: str, label: str, about: str, spaced: bool = False) -> Slot:
    return Slot(name, label, f"{_fields()[name].default:g} {about}", spaced=spaced)


def _one_of(name: str, label: str, words: Iterable[str]) -> Slot:
    return Picked(name, label, [_UNSET, *((str(each), str(each), "") for each in words if each)])


def _limits(of_run: bool) -> list[Slot]:
    """Only a run has a default budget for 0 to lift."""
    amounts = (each._replace(takes_zero=each.takes_zero and of_run) for each in BUDGETS)
    return [*map(Budget, amounts), Slot("max_total_steps", "Steps in all", "No limit", spaced=True)]


def _set_in(contract: Contract) -> str:
    """Each field that is set, with its value where that is one word."""
    fields = given(contract).items()
    return " · ".join(name if isinstance(value, dict | list) else f"{name} {value}" for name, value in fields)


def _condition_form(condition: Condition | None) -> Editor[Condition]:
    def inner(name: str, label: str) -> Slot:
        return RowsSlot(name, label, Condition, partial(Summaries, form=_condition_form, summary=_set_in))

    slots = [*_limits(of_run=False), inner("any", "Or any of"), inner("all", "Or all of")]
    about = "It holds once one of these limits is reached."
    return Editor("Stop when", Condition, given(condition), slots, about=about)


def _quotas_form(quotas: Quotas | None) -> Editor[Quotas]:
    slots = [Slot(name, name.capitalize(), "Model calls") for name in Quotas.model_fields]
    return Editor("Quotas of a step", Quotas, given(quotas), slots)


class Instruction(Contract):
    role: str
    text: str


class _InstructionsSlot(RowsSlot[Instruction]):
    def __init__(self, roles: Roles) -> None:
        make = partial(Summaries, form=self._form, summary=lambda each: f"{each.role}: {each.text}")
        super().__init__("instructions", "Instructions", Instruction, make, "Each role's own")
        self._roles = roles

    def _form(self, item: Instruction | None) -> Editor[Instruction]:
        async def vet(new: Instruction) -> None:
            if any(each.role == new.role and each is not item for each in self.rows.items):
                raise wrong("role", "This role has a row already.")

        slots = [Picked("role", "Role", role_options(self._roles)), Paragraph("text", "Instructions")]
        return Editor("Instructions for these runs", Instruction, given(item), slots, vet, "Done")

    def build(self, value: JsonValue) -> Widget:
        texts = value.items() if isinstance(value, dict) else ()
        return super().build([{"role": role, "text": text} for role, text in texts])

    def read(self) -> object:
        return {each.role: each.text for each in self.rows.items} or None


def _options_form(squad: "Squad", roles: Roles, options: Options | None) -> Editor[Options]:
    def role(name: str, label: str) -> Slot:
        return Picked(name, label, [_UNSET, *role_options(roles)[1:]])

    slots = [
        Picked("hitl_mode", "Mode", [_UNSET, *MODES]),
        _one_of("backend", "Backend", squad.backends()),
        Slot("model", "Model", "Each role's own"),
        _one_of("language", "Language", Language),
        _number("max_parallel", "At once", "steps", spaced=True),
        *_limits(of_run=True),
        PartSlot("stop_when", "Stop when", Condition, _condition_form, _set_in, "Only the limits above"),
        _number("repair_budget", "Repairs", "after failed checks"),
        Slot("test_command", "Tests", "As remembered or found for the project"),
        _number("check_timeout_s", "Check time", "seconds"),
        checks_slot(roles),
        _number("max_steps", "Model calls", "a step"),
        PartSlot("quotas", "Quotas", Quotas, _quotas_form, _set_in, "Those calls, split 7:2:1"),
        role("leader_role", "Leader"),
        _number("max_leader_turns", "Its turns", "at most"),
        _number("max_replans", "Replans", "at most"),
        _number("stuck_turns", "Stalls", "in a row force a new plan", spaced=True),
        role("moderator", "Moderator"),
        _one_of("group_chat_policy", "Next speaker", ChatPolicy),
        _number("max_turns", "Chat turns", "at most", spaced=True),
        role("review_verify_role", "Verifier"),
        Slot("review_target", "Review of", "What the finders look at"),
        Slot("diff", "Range", "BASE...HEAD"),
        _number("max_findings", "Findings", "are verified at most", spaced=True),
        role("evaluator_role", "Evaluator"),
        _one_of("adjustment_approval", "It asks you", AdjustmentApproval),
        _number("min_score", "Least score", "for a draft to pass"),
        _number("max_rounds", "Rounds", "of draft and score", spaced=True),
        _one_of("topology", "Topology", squad.topologies()),
        Slot("planner", "Planner", "rule"),
        _one_of("entry", "Entry", EntryMode),
        _one_of("spec_review", "Plan review", SpecReview),
        Slot("roles", "Only roles", "Keys of the roles that may be used"),
        _InstructionsSlot(roles),
        Slot("gate_timeout_s", "Gate time", "Seconds until an open gate fails the run"),
        _number("project_history", "History", "commits that agents can read"),
        _number("lease_s", "Lease", "seconds for an outside worker"),
        _number("retry_delay_s", "Retry after", "second"),
        _number("outage_s", "Outage", "seconds of waiting for a provider, then a pause"),
        _one_of("durability", "Durability", Durability),
        Picked("evolve", "Learn from it", [_UNSET, *YES_OR_NO]),
    ]
    about = "These come before config.toml's, and a run's own before these."
    return Editor("Options of its runs", Options, given(options), slots, about=about)


def options_slot(squad: "Squad", roles: Roles) -> PartSlot[Options]:
    def summary(options: Options) -> str:
        return _set_in(options) or "None set"

    return PartSlot("options", "Options", Options, partial(_options_form, squad, roles), summary, "None set")
