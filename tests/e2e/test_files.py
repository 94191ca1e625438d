import os
import socket
import subprocess
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import pytest

from clai_tui.protocol.artifacts import CHUNK_BYTES, ServeFile, StopServing
from clai_tui.protocol.commands import ListFiles, PreviewFile
from clai_tui.runtime.artifacts.site import Site
from clai_tui.server import artifact_server
from tests.support.home import CLAI, until


def get(served, path=None, method="GET", token=None, **headers):
    _, own_token, page = urlsplit(served.url).path.split("/", 2)
    connection = HTTPConnection("127.0.0.1", served.port)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, f"/{token or own_token}/{page if path is None else path}", headers=headers)
    with connection.getresponse() as response:
        response.text = response.read().decode()
    connection.close()
    return response


def is_closed(served):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", served.port)) != 0


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_files_are_imported_listed_printed_and_removed(home):
    folder = home.workspace()
    data = os.urandom(2 * CHUNK_BYTES + 5)
    (home.root / "big.bin").write_bytes(data)
    home.start().clai("files", "import", "-w", "work", "big.bin", "data/")
    assert "exists already" in home.clai("files", "import", "-w", "work", "big.bin", "data/", code=1).stderr
    assert not any((home.paths.state / "uploads").iterdir())
    cat = subprocess.run(
        [CLAI, "files", "cat", "-w", "work", "data/big.bin"], env=home.env, capture_output=True
    )
    assert cat.stdout == data
    assert "data/big.bin" in home.clai("files", "ls", "-w", "work", "--find", "*.bin").stdout
    write(folder, {"a.txt": "A", "b.txt": "B"})
    assert [entry.path for entry in home.call(ListFiles("work", offset=1, limit=1))] == ["a.txt"]
    assert home.call(PreviewFile("work", "a.txt")).text == "A"
    printed = home.json("files", "cat", "-w", "work", "a.txt")
    assert printed == {"path": "a.txt", "size": 1, "text": "A", "base64": "QQ=="}
    assert "--yes" in home.clai("files", "rm", "-w", "work", "data", code=2).stderr
    kept = Path(home.json("files", "rm", "-w", "work", "data", "--yes")["kept_as"])
    assert (kept / "big.bin").read_bytes() == data and not (folder / "data").exists()
    home.env["SSH_CONNECTION"] = "192.0.2.1 50000 192.0.2.7 2222"
    served = home.json("files", "open", "-w", "work", "a.txt")
    assert served["tunnel"].startswith(f"ssh -N -L {served['port']}:127.0.0.1:{served['port']} -p 2222 ")


def test_a_page_gets_its_own_port_and_token_and_reaches_only_its_own_files(home):
    folder = home.workspace()
    write(
        folder, {"site/index.html": "<h1>Hi", "site/js/app.mjs": "1", "site/.env": "KEY", "site-2/x.txt": ""}
    )
    write(folder, {"top.html": '<link href=a.css><img src="my%20pic.png?1"><a href=".env">', ".env": "KEY"})
    write(folder, {"a.css": "@import url(css/b.css)", "css/b.css": "", "my pic.png": "", "private.txt": "no"})
    (folder / "site/leak.txt").symlink_to("../private.txt")
    site, top = (
        home.start().call(ServeFile("work", "site/index.html")),
        home.call(ServeFile("work", "top.html")),
    )
    assert site.port != top.port and home.call(ServeFile("work", "site/index.html")).url == site.url

    page = get(site)
    policy = page.headers["Content-Security-Policy"]
    assert (page.text, page.headers["Referrer-Policy"]) == ("<h1>Hi", "no-referrer")
    assert "sandbox allow-scripts" in policy and "same-origin" not in policy and "https:" not in policy
    assert "<iframe sandbox" in get(site, Sec_Fetch_Dest="document").text
    assert "javascript" in get(site, "js/app.mjs").headers["Content-Type"]
    assert (get(site, "").text, get(site, Host="localhost:9000").status) == ("<h1>Hi", 200)
    for path in (
        ".env",
        "leak.txt",
        "../private.txt",
        "%2e%2e/site-2/x.txt",
        "../.clai/workspace.toml",
        "js",
        "%00",
    ):
        assert get(site, path).status == 404, path
    assert get(site, Host="rebound.example").status == 403
    assert get(site, method="POST").status == 405
    assert get(site, token=top.url.split("/")[3]).status == get(site, "hello", token="v1").status == 404

    assert [get(top, path).status for path in ("a.css", "css/b.css", "my%20pic.png")] == [200] * 3
    assert [get(top, path).status for path in ("private.txt", ".env", "site/index.html")] == [404] * 3
    assert home.call(StopServing("work", "top.html")) == 1
    until(lambda: is_closed(top), "the port to close")
    assert get(site).status == 200


@pytest.mark.anyio
async def test_a_url_expires_and_its_port_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(artifact_server, "SECONDS_SERVED", 0.05)
    write(tmp_path, {"a.html": ""})
    server, site = artifact_server.ArtifactServer(), Site(tmp_path, "a.html")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(server.serve)
        served = server.open("work", site, online=False)
        assert not is_closed(served)
        await anyio.to_thread.run_sync(until, lambda: is_closed(served))
        assert server.open("work", site, online=False).url.split("/")[3] not in served.url
        tasks.cancel_scope.cancel()
