"""Finds out whether the sandbox, git, the model, web search and the extras work here."""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from squad_core import extras
from squad_core.llm.errors import ModelError
from squad_core.llm.probe import list_models, probe
from squad_core.locales import join, phrase
from squad_core.model.contract import Contract
from squad_core.model.errors import NoModel, SquadError, suggest
from squad_core.model.providers import ModelChoice, ModelFacts
from squad_core.model.reasons import ReasonText
from squad_core.model.settings import Settings
from squad_core.model.web import SEARCH_PROFILES, WebSettings
from squad_core.processes import outside_agents, sandbox
from squad_core.processes.child import Capture
from squad_core.processes.proxy import Proxy
from squad_core.secrets.redaction import Redactor
from squad_core.web import searching

_APPARMOR_RESTRICTS = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# The lines are short so that none is wrapped, and they may be pasted with their indent.
_APPARMOR_RECIPE = """echo 'abi <abi/4.0>,
profile bwrap {path}
flags=(unconfined) {{ userns, }}' |
sudo tee /etc/apparmor.d/bwrap
sudo apparmor_parser -r /etc/apparmor.d/bwrap"""


class Diagnosis(Contract):
    name: ReasonText
    ok: bool
    found: ReasonText
    remedy: ReasonText = ""
    optional: bool = False
    """An extra: nothing is wrong while it is absent and unused."""


async def examine(settings: Settings, data: Path) -> list[Diagnosis]:
    """Makes two short calls to the default model and to each fallback, and one to the search service."""
    *local, models, search = await asyncio.gather(
        _sandbox(settings, data), _git(settings, data), _models(settings), try_search(settings.web)
    )
    found = [*local, *await asyncio.to_thread(_nesting), *models, search]
    hide = Redactor(settings.secrets).text
    return [
        *(each.but(found=hide(each.found), remedy=hide(each.remedy)) for each in found),
        *map(_extra, extras.EXTRAS),
    ]


async def _try(
    command: list[str], settings: Settings, data: Path, confined: bool, proxy: Proxy | None = None
) -> tuple[bool, str]:
    said = Capture(1000)
    with tempfile.TemporaryDirectory(prefix="agent-squad-") as name:
        place = sandbox.SandboxSpec(Path(name), None, None, False, (), data, settings)
        try:
            code = await sandbox.run(
                command, place, lock=Path(name, "lock"), output=said, confined=confined, proxy=proxy
            )
        except SquadError as error:
            return False, str(error)
    return code == 0, said.text().strip()


async def _sandbox(settings: Settings, data: Path) -> Diagnosis:
    if problem := await sandbox.problem():
        found = phrase("There is no sandbox, so each command asks first and runs unconfined.")
        return Diagnosis(name=phrase("sandbox"), ok=False, found=found, remedy=_apparmor_recipe() or problem)
    remedy = phrase("Check sandbox.read_paths in config.toml.")
    if absent := [str(each) for each in sandbox.read_paths(settings) if not each.exists()]:
        found = phrase("These paths do not exist: {absent}.", absent=join(", ", absent))
        return Diagnosis(name=phrase("sandbox"), ok=False, found=found, remedy=remedy)
    proxy = Proxy((), {})
    works, said = await _try([sys.executable, "--version"], settings, data, confined=True, proxy=proxy)
    if not works:
        return Diagnosis(
            name=phrase("sandbox"),
            ok=False,
            found=phrase("Python does not run in it: {said}", said=said),
            remedy=remedy,
        )
    if proxy.failures:
        remedy = phrase("Use a bubblewrap that is not setuid, on a system that allows it user namespaces.")
        return Diagnosis(name=phrase("sandbox"), ok=False, found=proxy.failures[0], remedy=remedy)
    return Diagnosis(
        name=phrase("sandbox"), ok=True, found=phrase("bubblewrap works, with {said}.", said=said)
    )


def _apparmor_recipe() -> str:
    """Empty unless that is what keeps an installed bubblewrap from working."""
    restricts = _APPARMOR_RESTRICTS.exists() and _APPARMOR_RESTRICTS.read_bytes().strip() == b"1"
    bubblewrap = shutil.which("bwrap")
    if not (restricts and bubblewrap):
        return ""
    return phrase(
        "AppArmor keeps user namespaces from bubblewrap, as Ubuntu 24.04 does."
        " To allow them to it, run:\n{commands}",
        commands=_APPARMOR_RECIPE.format(path=Path(bubblewrap).resolve()),
    )


def _nesting() -> list[Diagnosis]:
    if not outside_agents.forbids_nesting():
        return []
    found = phrase(
        "One sandbox cannot start inside another, so Codex has only its own, and can read whatever you can."
    )
    remedy = phrase(
        "Use another coding CLI, which keeps ours. On Ubuntu, docs/sandbox.md says how to allow nesting."
    )
    in_use = shutil.which("codex") or shutil.which("codex-acp")
    return [
        Diagnosis(name=phrase("nested sandbox"), ok=False, found=found, remedy=remedy, optional=not in_use)
    ]


async def _git(settings: Settings, data: Path) -> Diagnosis:
    works = False
    said: str = phrase("git is not on PATH.")
    if git := shutil.which("git"):
        works, said = await _try([git, "--version"], settings, data, confined=False)
    remedy = "" if works else phrase("Install git. Only runs on a project need it.")
    return Diagnosis(name="git", ok=works, found=said, remedy=remedy)


async def _models(settings: Settings) -> list[Diagnosis]:
    try:
        first, *fallbacks = settings.with_fallbacks(str(settings.options.get("model", "")))
    except NoModel as error:
        return [
            Diagnosis(name=phrase("model"), ok=False, found=phrase("No model is set up."), remedy=str(error))
        ]
    return await asyncio.gather(
        _model(phrase("model"), first), *(_model(phrase("fallback"), each) for each in fallbacks)
    )


async def _model(name: str, choice: ModelChoice) -> Diagnosis:
    listing, who = await _listing(choice), f"{choice.model} ({choice.provider.kind})"
    try:
        tried = await probe(choice)
    except ModelError as error:
        return Diagnosis(
            name=name,
            ok=False,
            found=phrase("{who} failed the test. {listing}", who=who, listing=listing),
            remedy=str(error),
        )
    did = (
        phrase("called a tool and took the turn after it")
        if tried.calls_tools
        else phrase("answered, but called no tool,")
    )
    return Diagnosis(
        name=name,
        ok=tried.calls_tools,
        found=phrase(
            "{who} {did} in {seconds:.1f} s. {facts} {listing}",
            who=who,
            did=did,
            seconds=tried.seconds,
            facts=_facts(tried.facts),
            listing=listing,
        ),
        remedy=""
        if tried.calls_tools
        else phrase("Choose a model that calls tools, or turn them on in the server."),
    )


def _facts(facts: ModelFacts) -> str:
    context = (
        phrase("{context_tokens:,} tokens", context_tokens=facts.context_tokens)
        if facts.context_tokens
        else phrase("unknown (set context_tokens)")
    )
    if facts.input_price is None or facts.output_price is None:
        return phrase(
            "Context: {context}. Price: unknown (set input_price and output_price).", context=context
        )
    return phrase(
        "Context: {context}. Price: ${input_price:g} in and ${output_price:g} out, a million tokens.",
        context=context,
        input_price=facts.input_price,
        output_price=facts.output_price,
    )


async def _listing(choice: ModelChoice) -> str:
    """Some servers that work have no list, so this alone fails nothing."""
    try:
        names = await list_models(choice)
    except ModelError:
        return phrase("The server gave no list of models.")
    if choice.model in names:
        return phrase("The server lists it, among {count}.", count=len(names))
    return phrase("The server does not list it. {hint}", hint=suggest(choice.model, names, shown=10))


async def try_search(web: WebSettings) -> Diagnosis:
    """Searches once, for a word that says nothing of the operator."""
    name = phrase("web search")
    if not web.search:
        remedy = phrase("To let agents search, choose a service in the console, or set [web] search.")
        return Diagnosis(
            name=name, ok=False, found=phrase("No service is set up."), remedy=remedy, optional=True
        )
    label = SEARCH_PROFILES[web.search].label
    try:
        hits = await searching.search(web, "weather")
    except SquadError as error:
        return Diagnosis(
            name=name, ok=False, found=phrase("{label} failed the test.", label=label), remedy=str(error)
        )
    if not hits:
        remedy = phrase("Check that it has engines turned on.")
        return Diagnosis(
            name=name,
            ok=False,
            found=phrase("{label} answered, but found nothing.", label=label),
            remedy=remedy,
        )
    return Diagnosis(name=name, ok=True, found=phrase("{label} works: a search gave results.", label=label))


def _extra(extra: str) -> Diagnosis:
    there = extras.installed(extra)
    found, remedy = (phrase("Installed."), "") if there else (phrase("Not installed."), extras.remedy(extra))
    return Diagnosis(
        name=phrase("extra {extra}", extra=extra), ok=there, found=found, remedy=remedy, optional=True
    )
