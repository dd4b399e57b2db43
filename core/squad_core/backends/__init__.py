"""Who does a step. Each backend is named here and imported only when a role uses it."""

BUILT_IN: dict[str, str] = {
    "stub": "squad_core.backends.stub:run",
    "scripted": "squad_core.backends.scripted:run",
    "command": "squad_core.backends.command:run",
    "external": "squad_core.backends.external:run",
    "agent-native": "squad_core.backends.native.loop:run",
}
