"""Who does a step. Each backend is named here and imported only when a role uses it."""

BUILT_IN: dict[str, str] = {
    "stub": "squad_core.backends.stub:run",
    "scripted": "squad_core.backends.scripted:run",
    "command": "squad_core.backends.command:run",
    "workflow": "squad_core.backends.workflow.actions:run",
    "external": "squad_core.backends.external:run",
    "a2a": "squad_core.backends.a2a:run",
    "coding-cli": "squad_core.backends.coding_cli.backend:run",
    "acp": "squad_core.backends.acp:run",
    "agent-native": "squad_core.backends.agent:run",
}
