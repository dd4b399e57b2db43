"""The fields of a workflow's inputs."""

from textual.containers import VerticalGroup

from squad_core.workflows.definitions import Input, Workflow
from squad_tui.dialogs.fields import Field, Picker, TextBox


class WorkflowInputs(VerticalGroup):
    """One field for each input of a workflow."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self.controls = {
            name: _control(f"input-{number}", each)
            for number, (name, each) in enumerate(workflow.inputs.items())
        }
        super().__init__(*(Field(name, control) for name, control in self.controls.items()))
        self.set_class(bool(self.controls), "spaced")

    @property
    def values(self) -> dict[str, str]:
        """An input that is left empty keeps its default."""
        typed = {
            name: each.picked if isinstance(each, Picker) else each.text
            for name, each in self.controls.items()
        }
        return {name: text for name, text in typed.items() if text.strip()}


def _control(id: str, wanted: Input) -> Picker | TextBox:
    if wanted.options:
        unpicked = [] if wanted.default else [("", "Choose one", wanted.description)]
        return Picker(id, [*unpicked, *((each, each, "") for each in wanted.options)], wanted.default or "")
    default = "" if wanted.default is None else f"(default: {wanted.default or 'empty'})"
    return TextBox("", f"{wanted.description} {default}".strip(), id)
