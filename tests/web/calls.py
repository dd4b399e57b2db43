"""Short ways to have an agent use the web."""

from tests.backends.agent.agents import begin, job
from tests.model_server import calls

LOOPBACK = 'allow_hosts = ["127.0.0.1"]\n'
ASK, ALLOW = job({}), job({"web_permission": "allow"})


def configure(data, text="[web]\n" + LOOPBACK):
    data.mkdir(exist_ok=True)
    (data / "config.toml").write_text(text)


def fetch(*urls, **more):
    return calls(*(("fetch_url", {"url": each, **more}) for each in urls))


def search(*queries):
    return calls(*(("web_search", {"query": each}) for each in queries))


def offered(request):
    return {each["function"]["name"] for each in request.body["tools"]} & {"web_search", "fetch_url"}


async def results(serve, data, reply):
    """What the calls of one reply give a role that needs no permission."""
    model = serve(reply, "ok")
    assert (await begin(data, ALLOW)).status == "completed"
    return model.requests[1].results
