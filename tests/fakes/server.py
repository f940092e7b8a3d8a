"""An OpenAI-compatible server on loopback, in a test's thread or as a program.

usage: server.py PORT LOAD_SECONDS [FIRST_REQUEST_SECONDS]

As a program it echoes each prompt, and dies of the prompt "crash".
"""

import contextlib
import http.server
import json
import os
import sys
import threading
import time

DONE = b"data: [DONE]\n\n"
CUT = object()


def event(delta=None, finish=None, **more):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    return b"data: " + json.dumps({"choices": choices, **more}).encode() + b"\n\n"


def usage(completion, prompt=9, **more):
    return event(usage={"prompt_tokens": prompt, "completion_tokens": completion, **more})


def echo(text):
    return [event({"content": text}), 0.01, event({"content": "."}, "stop"), usage(2), DONE]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    has_served = False

    def log_message(self, *_):
        pass

    def whole(self, status, body):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.paths.append(self.path)
        if self.path in self.server.pages:
            self.whole(200, self.server.pages[self.path]())
        elif self.path == "/health":
            self.whole(503 if time.monotonic() < self.server.ready_at else 404, {})
        else:
            self.whole(*self.server.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.close_connection = self.has_served and self.server.drops_connections
        if self.close_connection:
            return
        self.has_served = True
        self.server.paths.append(self.path)
        self.server.requests.append((body, self.headers, self.client_address))
        if self.path in self.server.handlers:
            script = self.server.handlers[self.path](body)
        else:
            script = self.server.script(body["messages"][-1]["content"])
        if isinstance(script, tuple):
            return self.whole(*script)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for item in script:
                if item is CUT:
                    self.close_connection = True
                    return
                if isinstance(item, bytes):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(item), item))
                else:
                    time.sleep(item)
            self.wfile.write(b"0\r\n\r\n")


class Server(http.server.ThreadingHTTPServer):
    """`script(prompt)` gives (status, body), or a list of bytes to send and seconds to wait.

    By path, `pages` gives the body for a GET, and `handlers` gives a script from a POST's body.
    """

    request_queue_size = 128

    def __init__(self, port=0, load_s=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.script, self.requests, self.paths = echo, [], []
        self.pages, self.handlers = {}, {}
        self.models = 200, {"data": [{"id": "mock"}]}
        self.drops_connections = False
        self.ready_at = time.monotonic() + load_s
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, *_):
        pass

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self


if __name__ == "__main__":
    ballast = b"x" * (64 << 20)
    server = Server(int(sys.argv[1]), float(sys.argv[2]))
    waits = [float(seconds) for seconds in sys.argv[3:]]
    server.script = lambda text: (
        os._exit(9) if text == "crash" else [waits.pop() if waits else 0, *echo(text)]
    )
    print("listening as", os.getpid(), file=sys.stderr, flush=True)
    server.serve_forever()
