"""A memory index over temporary workspaces, and an embedding server that knows a few synonyms."""

import json
import threading
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32
from zoneinfo import ZoneInfo

import anyio
import psutil

from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.memory import HomeMemorySettings
from clai_tui.config.paths import Paths
from clai_tui.memory.index import MemoryIndex
from clai_tui.memory.records import Remote
from clai_tui.memory.terms import terms_of
from tests.support.own_programs import working_sandbox

NOW = datetime(2025, 6, 11, 9, tzinfo=ZoneInfo("Asia/Tokyo"))
_SYNONYMS = {"pet": "dog", "storm": "thunder", "scare": "afraid"}


class _FreeProvider:
    def remote(self, name, settings):
        return Remote(settings.base_url, key="dummy-key")

    def may_spend(self, workspace):
        return True

    def spent(self, workspace, tokens):
        pass


class Notes:
    def __init__(self, root):
        self.root, self.paths = root, Paths.under(root)
        self.folders = {"work": root / "work", "other": root / "other"}
        self.busy = False
        self.configure(enabled=False)
        self.sandbox = working_sandbox(self.paths)
        self.index = MemoryIndex(
            self.sandbox,
            lambda: self.settings,
            lambda: self.folders,
            lambda: self.busy,
            _FreeProvider(),
            lambda: lambda text: text.replace("hunter2", "[secret]"),
        )

    def configure(self, home=None, **embeddings):
        self.settings = HomeSettings(
            memory=HomeMemorySettings(embeddings=EmbeddingSettings(**embeddings)), **home or {}
        )

    def write(self, name, text, workspace="work", **front):
        file = self.folders[workspace] / "memory" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        head = "".join(f"{key}: {value}\n" for key, value in front.items())
        file.write_text(f"---\n{head}---\n{text}" if front else text)
        return file

    async def hits(self, query, limit=3, workspaces=("work",), **options):
        return await self.index.search(workspaces, query, limit, NOW, **options)

    async def names(self, query, limit=3, **options):
        return [hit.path.removeprefix("memory/") for hit in await self.hits(query, limit, **options)]


@asynccontextmanager
async def serving(root):
    notes = Notes(root)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(notes.index.serve)
        await anyio.wait_all_tasks_blocked()
        yield notes
        tasks.cancel_scope.cancel()


async def eventually(check):
    with anyio.fail_after(60):
        while not check():
            await anyio.sleep(0.01)


def workers():
    def is_worker(process):
        try:
            return "clai_tui.memory.worker.main" in process.cmdline()
        except psutil.Error:
            return False

    return list(filter(is_worker, psutil.Process().children()))


class _Embedder(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        data = []
        for index, text in enumerate(request["input"]):
            vector = [0.0] * 200
            for term in terms_of(text):
                vector[crc32(f"{request['model']}{_SYNONYMS.get(term, term)}".encode()) % 200] += 1
            data.append({"index": index, "embedding": vector})
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    def do_HEAD(self):
        self.server.requests.append((self.path, None, {}))
        self.send_error(403)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@contextmanager
def embedding_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Embedder) as server:
        server.requests, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
