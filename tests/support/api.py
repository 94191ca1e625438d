"""A client of a test runtime's TCP listener."""

import json
from contextlib import closing
from http.client import HTTPConnection

from websockets.sync.client import connect

from clai_tui.protocol.api import CreateToken, GetApiStatus
from tests.support.home import PATIENCE


def listening(home, keys="", tables="", top=""):
    """Start the runtime with a listener on a free port."""
    home.configure(top, tables=f'[api]\nlisten = "127.0.0.1:0"\n{keys}\n{tables}')
    return home.start()


class Api:
    def __init__(self, home, scope="run", name=None):
        self.token = home.call(CreateToken(name or scope, scope)).token
        self.url = home.call(GetApiStatus()).url
        self.port = int(self.url.rpartition(":")[2])
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def open(self, path, body=None, method="POST", **headers):
        """A header given as None is left out."""
        headers = {key.replace("_", "-"): v for key, v in (self.headers | headers).items() if v is not None}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        return connection

    def send(self, path, body=None, method="POST", **headers):
        with closing(self.open(path, body, method, **headers)) as connection:
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def call(self, command, /, status=200, **fields):
        response = self.send(f"/v1/{command}", fields)
        assert response.status == status, response.text
        return json.loads(response.text)

    def websocket(self, path, **options):
        options = {"additional_headers": self.headers, "proxy": None, "max_size": None} | options
        return connect(f"ws://127.0.0.1:{self.port}/v1/{path}", **options)


def events_until(socket, is_last):
    events = [json.loads(socket.recv(PATIENCE))]
    while not is_last(events[-1]):
        events.append(json.loads(socket.recv(PATIENCE)))
    return events


def ends(run):
    return lambda event: event["type"] == "run" and event["run"]["id"] == run and event["run"]["finished_at"]
