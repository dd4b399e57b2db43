#!/usr/bin/env bash
# Installs the real Codex, pi, Claude Code and codex-acp, and checks them with a clean environment and only loopback.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/.real-clis
[ -x "$tools/node/bin/node" ] || micromamba create -y -q -p "$tools/node" -c conda-forge 'nodejs>=22.19'
PATH=$tools/node/bin:$PATH npm install --prefix "$tools" --silent --no-audit --no-fund --no-update-notifier \
  @openai/codex@0.177.4 @earendil-works/pi-coding-agent@1.11.0 @agentclientprotocol/codex-acp@2.14.1 \
  @anthropic-ai/claude-code@2.1.358
# Codex will not keep its helper programs in a home under /tmp.
exec unshare --map-root-user --net env -i LANG=C.UTF-8 \
  PATH="$tools/node_modules/.bin:$tools/node/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
  sh -c 'ip link set lo up && exec "$@"' sh \
  "${PYTHON:-.venv/bin/python}" -m pytest -q -x --basetemp "$tools/tmp" tests/real_clis/checks.py "$@"
