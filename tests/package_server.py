"""A package server on loopback, with one tiny package each for pip, npm, cargo and go."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from squad_core.processes import proxy

ADDRESS = "127.0.0.2"
"""The sandbox keeps 127.0.0.1 for its own servers."""
NAME = "packages.test"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def tarred(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


WHEEL = zipped(
    {
        "tiny.py": "print('tiny for Python')",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
)
TARBALL = tarred(
    {
        "package/package.json": '{"name": "tiny", "version": "1.0.0"}',
        "package/index.js": "console.log('tiny for Node')",
    }
)
CRATE = tarred(
    {
        "tiny-1.0.0/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\nedition = "2021"\n',
        "tiny-1.0.0/src/lib.rs": "",
    }
)
GO_MOD = "module example.test/tiny\n"
MODULE = zipped({"example.test/tiny@v1.0.0/go.mod": GO_MOD, "example.test/tiny@v1.0.0/a.go": "package tiny"})


def pages(url):
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(TARBALL).digest()).decode()
    dist = {"tarball": f"{url}/npm/tiny.tgz", "integrity": integrity}
    versions = {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": dist}}
    crate = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    return {
        "/hello": "hello",
        "/simple/tiny/": '<!DOCTYPE html><a href="/tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>',
        "/tiny-1.0-py3-none-any.whl": WHEEL,
        "/npm/tiny": {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": versions},
        "/npm/tiny.tgz": TARBALL,
        "/cargo/config.json": {"dl": f"{url}/crates"},
        "/cargo/ti/ny/tiny": crate | {"cksum": hashlib.sha256(CRATE).hexdigest()},
        "/crates/tiny/1.0.0/download": CRATE,
        "/go/example.test/tiny/@v/v1.0.0.info": {"Version": "v1.0.0"},
        "/go/example.test/tiny/@v/v1.0.0.mod": GO_MOD,
        "/go/example.test/tiny/@v/v1.0.0.zip": MODULE,
        "/tiny.git/info/refs": f"{'1' * 40}\trefs/heads/tiny\n",
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        page = pages(f"{self.server.scheme}://{self.headers['Host']}").get(self.path.partition("?")[0])
        if page is None:
            return self.send_error(404)
        page = json.dumps(page) if isinstance(page, dict) else page
        return self._send(page.encode() if isinstance(page, str) else page)

    def do_POST(self):
        self._send(self.rfile.read(int(self.headers["Content-Length"])))

    def _send(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if "/simple/" in self.path else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class PackageServer(ThreadingHTTPServer):
    def __init__(self, address=ADDRESS, tls=None):
        super().__init__((address, 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.scheme, self.connections, self.requests = "https" if tls else "http", 0, []
        self.port = self.server_address[1]
        self.host, self.by_address = f"{NAME}:{self.port}", f"{address}:{self.port}"
        self.url = f"{self.scheme}://{self.host}"

    def server_bind(self):
        """Without the look-up of its own name."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def packages():
    with PackageServer() as server:
        yield server


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The names that the proxy has looked up. Each leads to the package server's address."""
    names = []

    async def resolve(host):
        names.append(host.name)
        return [ADDRESS]

    monkeypatch.setattr(proxy, "resolve", resolve)
    return names
