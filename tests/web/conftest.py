import os
import socket
import ssl
import subprocess

import pytest

from squad_core.llm import connections
from squad_core.processes import proxy
from squad_core.web import searching
from tests.backends.agent.conftest import serve
from tests.web.servers import Site

__all__ = ["serve"]


@pytest.fixture(autouse=True)
async def _loopback_only(monkeypatch, names):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(searching, "WAIT_S", 0)
    yield
    await connections.close_all()


class Names(dict):
    """Stands in for DNS: the addresses of each name, and the names that were `asked` for."""

    def __init__(self):
        super().__init__(
            {"news.test": ["127.0.0.1"], "other.test": ["127.0.0.1"], "localhost": ["127.0.0.1"]}
        )
        self.asked = []

    async def resolve(self, host):
        self.asked.append(host.name)
        if host.name not in self:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return self[host.name]


@pytest.fixture
def names(monkeypatch):
    monkeypatch.setattr(proxy, "resolve", (names := Names()).resolve)
    return names


@pytest.fixture
def site():
    with Site({"/tea": "Tea grew 9.2%.", "/rice": "Rice fell."}) as running:
        yield running


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, with a certificate for news.test and hidden.test that clients trust."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    )
    names = "subjectAltName=DNS:news.test,DNS:hidden.test"
    subprocess.run(
        [*command.split(), names, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
