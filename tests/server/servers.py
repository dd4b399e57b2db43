"""A server on loopback: in this process, or as the real command."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import httpx
from httpx_sse import aconnect_sse

from squad_core import Squad
from squad_core.server import serving
from squad_core.server.auth import AccessTokens


class Site:
    """Clients for one server. The operator's is `http`."""

    def __init__(self, url, data, squad=None):
        self.url, self.squad = url, squad
        self.agent_token = (data / "agent-token").read_text().strip()
        self.token = (data / "token").read_text().strip()
        self.http, self.agent, self.stranger = (
            httpx.AsyncClient(base_url=url, headers=headers, timeout=30, verify=False, trust_env=False)
            for headers in (bearer(self.token), bearer(self.agent_token), {})
        )

    async def post(self, path, **body):
        response = await self.http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    async def get(self, path, **params):
        response = await self.http.get(path, params=params)
        assert response.is_success, response.text
        return response.json()

    async def start(self, plan, **body):
        await self.post("/v1/blueprints", **plan)
        return await self.post("/v1/runs", goal="Do the job", task_key=plan["key"], **body)

    async def events(self, run_id, until="", **request):
        """Drops the connection after the first event of the type `until`."""
        seen = []
        async with aconnect_sse(self.http, "GET", f"/v1/runs/{run_id}/events", **request) as source:
            async for event in source.aiter_sse():
                seen.append(event.json())
                assert (event.id, event.event) == (str(seen[-1]["seq"]), seen[-1]["type"])
                if event.event == until:
                    break
        return seen

    async def close(self):
        for client in (self.http, self.agent, self.stranger):
            await client.aclose()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@asynccontextmanager
async def served(data, address=":0", squad=None):
    squad, stop = squad or Squad(data), asyncio.Event()
    with serving.bind(address) as listener:
        task = asyncio.create_task(serving.serve(squad, AccessTokens.load(data), listener, stop))
        site = Site("http://{}:{}".format(*listener.getsockname()), data, squad)
        try:
            await site.get("/v1/health")
            yield site
        finally:
            await site.close()
            stop.set()
            await task


@asynccontextmanager
async def spawned(data, *flags):
    program = "import sys; from squad_tui.cli import main; sys.exit(main())"
    arguments = ["serve", "--addr", ":0", "--json", "--data", str(data), *flags]
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, *arguments, **pipes)
    try:
        site = Site(json.loads(await process.stdout.readuntil(b"}"))["url"], data)
        try:
            yield site, process
        finally:
            await site.close()
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


def holding(squad, key="holder"):
    """Registers a role whose steps end once the returned event is set."""
    release = asyncio.Event()

    async def hold(assignment):
        await release.wait()
        return "released"

    squad.add_role({"key": key}, hold)
    return release


def holding_program(flag):
    """A role, for another process, whose steps end once the file exists."""
    script = 'until [ -e "$0" ]; do sleep 0.02; done; echo released'
    return {"key": "holder", "backend": "command", "command": ["sh", "-c", script, str(flag)]}
