"""Compiles a workflow to an ordinary blueprint."""

from collections.abc import Iterable, Mapping
from typing import assert_never

from squad_core.locales import join, phrase
from squad_core.model import steps as s
from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput, suggest
from squad_core.model.options import EntryMode, Options
from squad_core.model.plans import Blueprint
from squad_core.model.plugins import WORKFLOW
from squad_core.model.roles import Role, Shell, ToolProfile
from squad_core.model.steps import OutputOf, Step, Text
from squad_core.model.text import first_line
from squad_core.workflows import definitions as w
from squad_core.workflows.references import described, resolve, resolve_command, resolve_json

SHELL = "shell"
_AGENT = Role(key="workflow-agent", description="Does what a step of the workflow asks.")
_CRITIC = Role(
    key="workflow-critic",
    description="Judges one piece of work by the question that it is given.",
    tool_profile=ToolProfile.READ,
)
_HOST = Role(key=WORKFLOW, backend=WORKFLOW)
_RIGHTS = {"tool_profile", "bash_permission", "web_permission", "mcp_servers", "hitl_mode"}
_GRACE_S = 60
"""A script is stopped by its own limit, whose message names its line, before the step's."""


def compile_workflow(
    workflow: w.Workflow,
    inputs: Mapping[str, str],
    registered: Iterable[Role] = (),
    *,
    goal: str = "",
    prefix: str = "",
    author: Role | None = None,
) -> Blueprint:
    """Compiles the workflow. An input that is required and not given becomes a question at the start.

    With a `prefix` on every step and role, the result can join a run. With an `author`, whose model wrote
    the workflow, every step has that role's rights.
    """
    compiler = _Compiler(workflow, registered, prefix, author)
    compiler.known["goal"] = (goal or goal_of(workflow, inputs),)
    try:
        compiler.take(inputs)
        for step in workflow.steps:
            try:
                compiler.add(step)
            except InvalidInput as error:
                raise InvalidInput(phrase("Step {step!r}: {error}", step=step.id, error=error)) from error
    except InvalidInput as error:
        raise InvalidInput(
            phrase("The workflow {workflow}: {error}", workflow=workflow.key, error=error), error.problems
        ) from error
    fields = {
        "key": workflow.key,
        **workflow.model_dump(include={"name", "description"}, exclude_defaults=True),
        # Said outright, so that no default in config.toml lays the steps out another way.
        "options": Options(topology="", planner="rule", entry=EntryMode.SQUAD),
        "roles": tuple(compiler.roles.values()),
        "steps": compiler.steps,
    }
    return parse(Blueprint, fields, phrase("The workflow {workflow}", workflow=workflow.key))


def goal_of(workflow: w.Workflow, inputs: Mapping[str, str]) -> str:
    """The goal of a run that is started by the workflow's key."""
    about = workflow.description or workflow.name
    given = (f"{name}: {first_line(value, 200)}" for name, value in inputs.items())
    return "\n".join([f"{workflow.key}: {about}" if about else workflow.key, *given])


def require_inputs(workflow: w.Workflow, inputs: Mapping[str, str]) -> None:
    required = (name for name, each in workflow.inputs.items() if each.default is None)
    if missing := [name for name in required if not inputs.get(name, "").strip()]:
        raise InvalidInput(
            phrase(
                "The workflow {workflow} needs a value for: {missing}. Give each as an input.",
                workflow=workflow.key,
                missing=join(", ", missing),
            ),
            {f"inputs.{name}": phrase("This input is required.") for name in missing},
        )


class _Compiler:
    def __init__(
        self, workflow: w.Workflow, registered: Iterable[Role], prefix: str, author: Role | None
    ) -> None:
        self._workflow, self._prefix, self._author = workflow, prefix, author
        self._registered = {role.key: role for role in registered}
        self._named = {role.key: role for role in workflow.roles} | self._registered
        self._inputs: dict[str, Text] = {}
        self._outputs: dict[str, Text] = {}
        self.known: dict[str, Text] = {}
        self.roles: dict[str, Role] = {}
        self.steps: list[Step] = []

    def take(self, given: Mapping[str, str]) -> None:
        declared = self._workflow.inputs
        for name in (each for each in given if each not in declared):
            raise _bad_input(
                name, phrase("There is no input {name!r}. {hint}", name=name, hint=suggest(name, declared))
            )
        for name, wanted in declared.items():
            value = given.get(name, wanted.default)
            if value is None:
                text: Text = (OutputOf(output_of=self._ask_for(name, wanted)),)
            elif wanted.options:
                text = (_option(name, value, wanted.options),)
            else:
                text = (value,)
            self._inputs[name] = self.known[f"inputs.{name}"] = text

    def add(self, written: w.WorkflowStep) -> None:
        fields = self._work(written)
        if written.title:
            fields["title"] = first_line(described(self._text(written.title)))
        if critic := written.critic:
            prompt = self._text(critic.prompt)
            role = self._agent(critic.role, _CRITIC)
            check = {"role": role, "min_score": critic.min_score, **_worded("prompt", prompt)}
            fields |= {"checks": (check,), "repair_budget": critic.max_retries}
        step = self._append(written.id, fields)
        self._outputs[written.id] = self.known[f"steps.{written.id}.output"] = (OutputOf(output_of=step),)

    def _append(self, name: str, fields: dict[str, object]) -> str:
        usual = {"id": self._prefix + name, "needs": tuple(step.id for step in self.steps[-1:])}
        self.steps.append(parse(Step, usual | fields, phrase("Its compiled form")))
        return self.steps[-1].id

    def _ask_for(self, name: str, wanted: w.Input) -> str:
        mode = s.Asking.CHOICE if wanted.options else s.Asking.TEXT
        question = f"{name}: {wanted.description}" if wanted.description else f"{name}?"
        ask = s.Ask(kind="hitl", mode=mode, prompt=(question,), options=wanted.options)
        return self._append(f"inputs.{name}", self._acting(ask, question))

    def _work(self, step: w.WorkflowStep) -> dict[str, object]:
        text = self._text
        match step:
            case w.PromptStep():
                usual = _AGENT
                if step.backend:
                    usual = _AGENT.but(key=f"{_AGENT.key}-{step.backend}", backend=step.backend)
                return {"role": self._agent(step.role, usual), **_worded("task", text(step.prompt))}
            case w.HitlStep():
                return self._acting(ask := self._ask(step), described(ask.prompt))
            case w.ToolStep():
                return self._acting(self._call(step), step.tool, step) | self._sees_files()
            case w.ArtifactStep():
                file = s.WriteArtifact(kind="artifact", path=text(step.path), content=text(step.content))
                return self._acting(file, described(file.path))
            case w.CardStep():
                card = s.ShowCard(kind="card", title=text(step.title), content=text(step.content))
                return self._acting(card, described(card.title))
            case w.ScriptStep():
                script = s.RunScript(
                    kind="script",
                    name=step.path or f"{step.id}.py",
                    source=step.source,
                    timeout_s=step.timeout_s,
                    inputs=self._inputs,
                    outputs=self._outputs,
                )
                limit = {"timeout_s": step.timeout_s + _GRACE_S}
                return self._acting(script, script.name, step) | self._sees_files() | limit
            case _:
                assert_never(step)

    def _ask(self, step: w.HitlStep) -> s.Ask:
        ask = s.Ask(kind="hitl", mode=step.mode, prompt=self._text(step.prompt))
        if step.options:
            ask = ask.but(options=step.options)
            if any(self._text(each) != (each,) for each in step.options):
                raise InvalidInput(phrase('"options" are fixed words. Take the reference out.'))
        if step.default is not None:
            ask = ask.but(default=self._text(step.default))
        if step.detail is not None:
            return ask.but(detail=self._text(step.detail))
        if step.mode is s.Asking.CONFIRM and self._outputs:
            return ask.but(detail=next(reversed(self._outputs.values())))
        return ask

    def _call(self, step: w.ToolStep) -> s.CallTool:
        call = s.CallTool(kind="tool", tool=step.tool, arguments=resolve_json(step.args, self.known))
        if step.tool == SHELL and isinstance(written := step.args.get("command"), str):
            command, variables = resolve_command(written, self.known)
            # The command's braces have been read once, and are literal from here on.
            literal = step.args | {"command": command.replace("{{", "{{ '{{' }}")}
            return call.but(arguments=resolve_json(literal, self.known), variables=variables)
        return call

    def _sees_files(self) -> dict[str, object]:
        """A step is given the files of the steps that it needs."""
        makers = (step.id for step in self.steps if isinstance(step.action, s.WriteArtifact | s.RunScript))
        return {"needs": tuple(dict.fromkeys([*makers, *(step.id for step in self.steps[-1:])]))}

    def _acting(
        self, action: s.StepAction, task: str, user: w.ToolStep | w.ScriptStep | None = None
    ) -> dict[str, object]:
        host = _HOST
        if user and (lender := self._author or (self._role(user.role) if user.role else None)):
            rights = {name: value for name, value in lender if name in _RIGHTS & lender.model_fields_set}
            host = _HOST.but(key=f"{WORKFLOW}-as-{lender.key}", **rights)
        elif isinstance(user, w.ToolStep) and user.tool == SHELL:
            host = _HOST.but(key=f"{WORKFLOW}-{SHELL}", bash_permission=Shell.ASK)
        return {"role": self._enlist(host), "task": task, "action": action}

    def _agent(self, name: str, usual: Role) -> str:
        if self._author:
            return self._enlist(self._author)
        role = self._role(name) if name else usual
        if role.backend == WORKFLOW:
            raise InvalidInput(
                phrase("The backend {workflow} answers no prompt. Name another.", workflow=WORKFLOW)
            )
        return name if name in self._registered and not self._prefix else self._enlist(role)

    def _role(self, name: str) -> Role:
        if name == WORKFLOW or name.startswith(f"{WORKFLOW}-"):
            raise InvalidInput(
                phrase("The role name {name!r} is kept for the workflow itself. Use another.", name=name)
            )
        if name not in self._named:
            raise InvalidInput(
                phrase(
                    "There is no role {name!r}. {hint} Add it with `agent-squad role add`, or to the workflow's"
                    ' "roles".',
                    name=name,
                    hint=suggest(name, self._named),
                )
            )
        return self._named[name]

    def _enlist(self, role: Role) -> str:
        key = self._prefix + role.key
        self.roles[key] = role.but(key=key)
        return key

    def _text(self, written: str) -> Text:
        return resolve(written, self.known)


def _worded(field: str, text: Text) -> dict[str, object]:
    places = any(isinstance(each, OutputOf) for each in text)
    return {field: described(text)} | ({f"{field}_parts": text} if places else {})


def _option(name: str, value: str, options: tuple[str, ...]) -> str:
    for option in options:
        if option.casefold() == value.strip().casefold():
            return option
    raise _bad_input(
        name,
        phrase(
            "The input {name} takes one of {options}, not {value!r}.",
            name=name,
            options=join(", ", options),
            value=first_line(value),
        ),
    )


def _bad_input(name: str, problem: str) -> InvalidInput:
    return InvalidInput(problem, {f"inputs.{name}": problem})
