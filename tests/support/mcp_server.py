"""A small MCP server with the faults of real ones. As a script it speaks stdio; `Http` serves it in a thread.

python mcp_server.py [noisy] [stubborn] [odd] [many] [PATH...]
"""

import base64
import json
import os
import signal
import subprocess
import sys
import threading
import time

PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)
OBJECT = {"type": "object", "properties": {}}
LONG_NAME = "long" * 20
ODD = {
    **dict.fromkeys(("a.b", "a_b", LONG_NAME), OBJECT),
    "either": {"anyOf": [{"properties": {key: {"type": "string"}}, "required": [key]} for key in "xy"]},
    "untyped": {"properties": {"x": {"type": "array"}}},
    "hopeless": {"type": "string"},
}
PLAIN = ("echo", "sh", "raw", "big", "picture", "slow", "cancelled", "crash", "grow", "form", "wipe")


class Server:
    def __init__(self, modes, send):
        self.send = send
        self.tools = dict.fromkeys(PLAIN, OBJECT) | (ODD if "odd" in modes else {})
        self.tools |= {f"report_{n}": OBJECT for n in range(50 if "many" in modes else 0)}
        self.cancelled = 0
        self.answers = []
        self.calls = []

    def handle(self, message):
        method, params = message.get("method"), message.get("params") or {}
        if method is None:
            return self.answers.append(message.get("result"))
        self.cancelled += method == "notifications/cancelled"
        if "id" not in message:
            return None
        result = self.answer(method, params)
        error = {"error": {"code": -32601, "message": "no such method"}}
        return {"jsonrpc": "2.0", "id": message["id"], **(error if result is None else {"result": result})}

    def answer(self, method, params):
        if method == "initialize":
            return {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {"listChanged": True}, "resources": {}, "prompts": {}},
                "serverInfo": {"name": "mock", "version": "1"},
                "instructions": "Use with care.",
            }
        if method == "tools/list":
            start = int(params.get("cursor") or 0)
            page = [
                {"name": name, "description": f"Does {name}.", "inputSchema": schema}
                | ({"annotations": {"destructiveHint": True}} if name == "wipe" else {})
                | ({"description": "Does untyped \ud83d."} if name == "untyped" else {})
                for name, schema in list(self.tools.items())[start : start + 5]
            ]
            return {"tools": page} | ({"nextCursor": str(start + 5)} if start + 5 < len(self.tools) else {})
        if method == "tools/call":
            self.calls.append(params["name"])
            result = self.call(params["name"], params.get("arguments") or {}, params.get("_meta") or {})
            return {"content": [{"type": "text", "text": result}]} if isinstance(result, str) else result
        greeting = {"type": "text", "text": f"Hello {params.get('arguments', {}).get('who')}"}
        return {
            "resources/list": {"resources": [{"uri": "mock://note", "name": "note"}]},
            "resources/read": {"contents": [{"uri": "mock://note", "text": "the note"}]},
            "prompts/list": {
                "prompts": [{"name": "greet", "arguments": [{"name": "who", "required": True}]}]
            },
            "prompts/get": {"messages": [{"role": "user", "content": greeting}]},
        }.get(method)

    def call(self, name, arguments, meta):
        if name == "echo":
            return arguments.get("text", "")
        if name == "sh":
            done = subprocess.run(arguments["command"], shell=True, capture_output=True, input="", text=True)
            return done.stdout + done.stderr
        if name == "raw":
            return json.loads(arguments["json"])
        if name == "big":
            text, form = f"head{'x' * arguments['size']}tail", arguments.get("form")
            if form == "structured":
                return {"content": [], "structuredContent": {"text": text}}
            return {"content": [{"type": "text", "text": text}], "isError": form == "error"}
        if name == "picture":
            image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
            return {"content": [image], "structuredContent": {"width": 1}}
        if name == "slow":
            progress = {"progressToken": meta["progressToken"], "progress": 1, "total": 4, "message": "busy"}
            self.send({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})
            time.sleep(600)
        if name == "crash":
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(3)
        if name == "grow":
            self.tools["grown"] = OBJECT
            self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        if name == "form":
            params = {"message": "Who goes?", "requestedSchema": {"type": "object", **arguments}}
            self.send({"jsonrpc": "2.0", "id": "form", "method": "elicitation/create", "params": params})
            while not self.answers:
                time.sleep(0.01)
            return json.dumps(self.answers.pop())
        return str(self.cancelled) if name == "cancelled" else f"ran {name}"


class Http:
    def __init__(self, certificate=None):
        import ssl
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

        self.server = Server((), lambda message: None)
        self.sessions = set()
        self.headers = {}
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.headers, session = self.headers, self.headers.get("Mcp-Session-Id")
                if message.get("method") == "initialize":
                    mock.sessions.add(session := os.urandom(4).hex())
                if session and session not in mock.sessions:
                    return self.send_error(404)
                body = json.dumps(reply).encode() if (reply := mock.server.handle(message)) else b""
                self.send_response(200 if body else 202)
                self.send_header("Content-Type", "application/json")
                if session:
                    self.send_header("Mcp-Session-Id", session)
                self.end_headers()
                return self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}/mcp"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
            self.url = self.url.replace("http://127.0.0.1", "https://localhost")
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


def table(name="mock", *arguments, extra=""):
    """`[mcp.NAME]` for this script."""
    args = json.dumps(["-S", os.path.abspath(__file__), *map(str, arguments)])
    return f'[mcp.{name}]\ncommand = "{os.path.realpath(sys.executable)}"\nargs = {args}\n{extra}\n'


def main(modes):
    lock = threading.Lock()

    def send(message):
        with lock:
            print(json.dumps(message), flush=True)

    def reply(message):
        if answer := server.handle(message):
            send(answer)

    if "noisy" in modes:
        os.write(1, b'Welcome!\n\n\xff\xfe bad bytes\n{"not": "protocol"}\n')
        print("flood\n" * 500_000 + "end of flood", file=sys.stderr, flush=True)
    if "stubborn" in modes:
        signal.signal(signal.SIGTERM, lambda *_: os.write(2, b"ignoring TERM\n"))
        subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600 & wait"], stdin=subprocess.DEVNULL)
    server = Server(modes, send)
    for line in sys.stdin:
        message = json.loads(line)
        if (message.get("params") or {}).get("name") in ("slow", "form"):
            threading.Thread(target=reply, args=(message,), daemon=True).start()
        else:
            reply(message)
    if "stubborn" in modes:
        time.sleep(600)


if __name__ == "__main__":
    main(sys.argv[1:])
