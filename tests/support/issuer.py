"""An MCP server behind OAuth, with its own authorization server. Refresh tokens work once."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.lifetime = 3600
        self.access, self.refresh, self.codes = set(), set(), {}
        self.grants, self.issued, self.revoked = [], [], []
        self.down = False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def approve(self, address):
        """What a person's browser does: returns the address that it ends up at."""
        asked, code = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(8)
        self.codes[code] = asked["code_challenge"]
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def lapse(self):
        self.access.clear()
        self.refresh.clear()

    def token(self, form):
        if self.down:
            return 503, {}
        self.grants.append(form["grant_type"])
        if form["grant_type"] == "refresh_token":
            valid = form["refresh_token"] in self.refresh
            self.lapse()
        else:
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            valid = self.codes.pop(form["code"], None) == proof.decode().rstrip("=")
        if not valid:
            return 400, {"error": "invalid_grant"}
        tokens = {"access_token": secrets.token_hex(16), "refresh_token": secrets.token_hex(16)}
        self.access.add(tokens["access_token"])
        self.refresh.add(tokens["refresh_token"])
        self.issued += tokens.values()
        return 200, {**tokens, "token_type": "Bearer", "expires_in": self.lifetime}

    def mcp(self, message, token):
        if token not in self.access:
            return 401, {}
        if "id" not in message:
            return 202, None
        info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "guarded", "version": "1"}}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", **info},
            "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": f"you sent {token}"}]},
        }.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        return 200, {"jsonrpc": "2.0", "id": message["id"], **answer}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        origin = self.server.origin
        if self.path == "/.well-known/oauth-protected-resource/mcp":
            self._send(200, {"resource": self.server.url, "authorization_servers": [origin]})
        elif self.path == "/.well-known/oauth-authorization-server":
            names = ("authorization", "token", "registration", "revocation")
            endpoints = {f"{name}_endpoint": f"{origin}/{name}" for name in names}
            self._send(200, {"issuer": origin, "code_challenge_methods_supported": ["S256"], **endpoints})
        else:
            self._send(405 if self.path == "/mcp" else 404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/registration":
            self._send(201, {**json.loads(body), "client_id": "clai", "token_endpoint_auth_method": "none"})
        elif self.path == "/token":
            self._send(*self.server.token(dict(parse_qsl(body))))
        elif self.path == "/revocation":
            self.server.revoked.append(dict(parse_qsl(body))["token"])
            self._send(200, {})
        else:
            token = self.headers.get("Authorization", "").removeprefix("Bearer ")
            self._send(*self.server.mcp(json.loads(body), token))

    def _send(self, status, value):
        body = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
