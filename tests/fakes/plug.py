"""A smart plug on loopback, which answers as a Shelly or as Tasmota does."""

import base64
import contextlib
import hashlib
import http.server
import json
import re
import threading
import time
import urllib.parse

KINDS = ["switch", "pm", "gen1", "tasmota"]
PASSWORD = "s3/c@r#t&pw"


def sha256(*parts):
    return hashlib.sha256(":".join(parts).encode()).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body, challenge=None):
        body = json.dumps(body).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            if challenge:
                self.send_header("WWW-Authenticate", challenge)
            self.end_headers()
            self.wfile.write(body)

    def challenge(self, query):
        """What a refusal asks for, or None for a request that may pass."""
        plug, given = self.server, self.headers.get("Authorization", "")
        if plug.kind == "tasmota":
            is_right = (query.get("user"), query.get("password")) == ("admin", plug.password)
            return None if is_right else ""
        if plug.kind == "gen1":
            login = base64.b64encode(f"admin:{plug.password}".encode()).decode()
            return None if given == f"Basic {login}" else 'Basic realm="shelly"'

        fields = dict(re.findall(r'(\w+)="?([^",]*)', given))
        counts = [fields.get(name, "") for name in ("nc", "cnonce")]
        secret = sha256("admin", "shelly", plug.password)
        if fields.get("response") == sha256(
            secret, plug.nonce, *counts, "auth", sha256("GET", self.path)
        ):
            return None
        return f'Digest qop="auth", realm="shelly", nonce="{plug.nonce}", algorithm=SHA-256'

    def status(self, path, query):
        plug, outlet = self.server, int(query.get("id", 0))
        watts = [plug.watts() * (i + 1) for i in range(plug.outlets)]
        if (plug.kind, path) == ("gen1", "/status"):
            meters = [{"power": power, "is_valid": True} for power in watts]
            return {"wifi_sta": {"ssid": "home-network"}, "meters": meters}
        if (plug.kind, path, query.get("cmnd")) == ("tasmota", "/cm", "Status 10"):
            return {"StatusSNS": {"ENERGY": {"Power": watts if len(watts) > 1 else watts[0]}}}
        rpc = {"switch": "/rpc/Switch.GetStatus", "pm": "/rpc/PM1.GetStatus"}.get(plug.kind)
        return {"id": outlet, "apower": watts[outlet]} if path == rpc and watts[outlet:] else None

    def do_GET(self):
        plug, url = self.server, urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        plug.paths.append(self.path)
        if plug.is_down():
            self.close_connection = True
            return

        challenge = self.challenge(query) if plug.password else None
        status = self.status(url.path, query)
        if challenge is not None:
            plug.refusals += 1
            self.answer(401, {}, challenge)
        else:
            time.sleep(plug.delay_s)
            self.answer(200 if status else 404, status)
            plug.on_answer()


class Plug(http.server.ThreadingHTTPServer):
    """Its second outlet draws twice as much as its first."""

    daemon_threads = True

    def __init__(self, kind="switch", password=None, outlets=1):
        super().__init__(("127.0.0.1", 0), Handler)
        self.kind, self.password, self.outlets = kind, password, outlets
        self.watts, self.is_down, self.delay_s = lambda: 42.5, lambda: False, 0
        self.on_answer = lambda: None
        self.nonce, self.paths, self.refusals = "1", [], 0
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://admin:{password}@{self.host}" if password else f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """A run that ends hangs up in the middle of a request."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
