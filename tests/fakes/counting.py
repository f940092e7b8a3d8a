"""Servers as a watch sees them: their counters, slots and sleep. The test does their work."""

import http.server
import json
import threading
import urllib.parse

NAMES = {
    "llamacpp": ("tokens_predicted_total", "prompt_tokens_total", "requests_processing"),
    "vllm": ("generation_tokens_total", "prompt_tokens_total", "num_requests_running"),
    "sglang": ("generation_tokens_total", "prompt_tokens_total", "num_running_reqs"),
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with self.server.lock:
            self.server.asked.append(self.path)
            status, page = self.server.answer(self.path, self.headers)
        body = (page if isinstance(page, str) else json.dumps(page)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Counting(http.server.HTTPServer):
    """`owner` is llamacpp, vllm, sglang or ollama. Any method but GET gets HTTP 501."""

    def __init__(self, owner, has_metrics=True):
        super().__init__(("127.0.0.1", 0), Handler)
        self.owner, self.has_metrics = owner, has_metrics
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.asked = threading.Lock(), []
        self.key, self.model, self.is_down = None, "/home/me/secret/tiny-q4.gguf", False
        self.is_sleeping, self.wakings = None, 0
        self.restart()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A watch that is killed leaves its question open."""

    def restart(self):
        with self.lock:
            self.output = self.prompt = self.running = self.task = self.decoded = 0

    def serve(self, tokens):
        """A whole request, between two looks."""
        with self.lock:
            self.output, self.prompt = self.output + tokens, self.prompt + 10
            self.task, self.decoded, self.running = self.task + 1, tokens, 0
            self.is_sleeping = self.is_sleeping and False

    def metrics(self):
        values = zip(NAMES[self.owner], (self.output, self.prompt, self.running))
        labels = "" if self.owner == "llamacpp" else '{model_name="a} 1"}'
        is_listed = self.owner != "sglang" or self.output
        return "# HELP\n" + "".join(
            f"{self.owner}:{name}{labels} {value:.1f}\n"
            for name, value in values
            if is_listed or "total" not in name
        )

    def pages(self):
        pages = {"/v1/models": {"data": [{"id": self.model, "owned_by": self.owner}]}}
        if self.owner == "ollama":
            loaded = [{"name": self.model}] if self.model else []
            return pages | {"/api/version": {"version": "0.24.0"}, "/api/ps": {"models": loaded}}
        if self.has_metrics:
            pages["/metrics"] = self.metrics()
        if self.owner == "llamacpp":
            token = {"has_next_token": bool(self.running), "n_decoded": self.decoded}
            slot = {
                "id_task": self.task,
                "is_processing": bool(self.running),
                "next_token": [token],
            }
            pages |= {"/slots": [slot], "/props": {"endpoint_metrics": self.has_metrics}}
            if self.is_sleeping is not None:
                pages["/props"]["is_sleeping"] = self.is_sleeping
        return pages

    def answer(self, path, headers):
        path = urllib.parse.urlparse(path).path
        if self.is_down:
            return 502, "Bad Gateway"
        if self.key and headers["Authorization"] != f"Bearer {self.key}":
            return 401, {"error": "Invalid API Key"}
        if self.is_sleeping and path in ("/metrics", "/slots"):
            self.is_sleeping, self.wakings = False, self.wakings + 1
        pages = self.pages()
        return (200, pages[path]) if path in pages else (404, {"error": "not found"})
