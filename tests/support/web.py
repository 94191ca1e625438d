"""A web server on loopback, and a make-believe internet in which every address leads to it."""

import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import anyio
from msgspec import structs

from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol.inbox import Request
from clai_tui.sandbox.network.dialer import Dialer
from clai_tui.sandbox.network.guard import NetworkGuard
from clai_tui.sandbox.network.registries import Registries

PUBLIC = "198.51.100.7"


class Site(ThreadingHTTPServer):
    """`pages` maps a path to (status, headers, body), or to a function of the handler that answers itself."""

    request_queue_size = 256

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_port
        self.pages = {}
        self.seen = []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def page(self, path, body, kind="text/plain", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, {"Content-Type": kind, **headers}, body

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def _answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding"):
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                body += chunk
        self.server.seen.append(SimpleNamespace(line=self.requestline, headers=self.headers, body=body))
        page = self.server.pages.get(self.path.partition("?")[0], (200, {}, "hello"))
        if callable(page):
            self.close_connection = True
            page(self)
            return
        status, headers, content = page
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = _answer

    def log_message(self, *_):
        pass


def certificate_for(name, folder):
    file = folder / "site.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", file]
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", file], check=True, capture_output=True)
    return file


class StubDialer(Dialer):
    """Looks nothing up, and connects only to the loopback port `to`."""

    def __init__(self, to):
        super().__init__(environment={})
        self.to = to
        self.answers = {}
        """For a name, the addresses of each look-up in turn; the last repeats. Others are at PUBLIC."""
        self.dead = set()
        self.looked_up = []
        self.dialled = []

    async def look_up(self, name):
        answers = self.answers.get(name, [[PUBLIC]])
        answer = answers[min(self.looked_up.count(name), len(answers) - 1)]
        self.looked_up.append(name)
        if not answer:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return answer

    async def connect(self, address, port):
        self.dialled.append((str(address), port))
        if str(address) in self.dead:
            raise ConnectionRefusedError(111, "Connection refused")
        return await anyio.connect_tcp("127.0.0.1", self.to)


class Operator:
    """Holds an agent's settings, and answers its host requests."""

    def __init__(self, dialer):
        self.dialer = dialer
        self.registries = Registries(lambda: [Path("/")], environment={})
        self.settings = AgentSettings()
        self.approves = False
        self.present = None
        """An event to wait for before answering."""
        self.asked = []
        self.refusals = []

    def set(self, **changes):
        self.settings = structs.replace(self.settings, **changes)

    def guard(self):
        stubs = {"dialer": self.dialer, "registries": self.registries}
        return NetworkGuard(lambda: self.settings, self.ask, self.refusals.append, **stubs)

    async def ask(self, need):
        self.asked.append(need)
        if self.present:
            await self.present.wait()
        if self.approves:
            self.set(allow_hosts=self.settings.allow_hosts + need.entries)
        outcome = {"status": "approved"} if self.approves else {"status": "denied", "answer": "not today"}
        return Request(**structs.asdict(need), id="r", workspace="w", created_at=datetime.now(UTC), **outcome)
