"""A watch with a listener and a relay, and the clients that talk to them."""

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess

from support.board import folder_of, hwmon, rapl
from support.program import argv, infermeter, wait_until

LAPTOP = {
    **rapl("intel-rapl:0", "package-0"),
    **hwmon(0, "coretemp", temp1_input=61000, temp1_label="Package id 0"),
    **folder_of("devices/system/cpu/cpufreq/policy0", scaling_cur_freq=2400000, related_cpus=0),
}


@contextlib.contextmanager
def held_port():
    """No other test gets it, but a server may listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def receive_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def ask(port, path, body=None, method=None, **headers):
    """Returns the status and the text. A body makes it a POST."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request(
            method or ("POST" if body else "GET"), path, body and json.dumps(body), headers
        )
        reply = client.getresponse()
        return reply.status, reply.read().decode()


class Watch:
    def __init__(self, process, folder, port, relay_port):
        self.process, self.folder, self.port, self.relay_port = process, folder, port, relay_port

    def is_listening(self):
        assert self.process.poll() is None, self.process.stderr.read()
        with contextlib.suppress(ConnectionRefusedError), connect(self.port):
            return True

    def metrics(self):
        """Each sample by its name and labels, without the prefix."""
        samples = re.findall(r"(?m)^infermeter_(.+) (\S+)$", ask(self.port, "/metrics")[1])
        return {name: float(value) for name, value in samples}

    def outcomes(self):
        """How many relayed requests were counted, unread and failed."""
        return [value for name, value in self.metrics().items() if "outcome=" in name]

    def wait_for(self, metric, least):
        wait_until(lambda: self.metrics().get(metric, -1) >= least)
        return self.metrics()

    def total(self):
        return json.loads(infermeter("report", self.folder, "--format", "json").stdout)["total"]

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)


@contextlib.contextmanager
def watching(folder, url, *options, board=None, host=""):
    """It reads ten times a second. `host` ends with a colon."""
    with held_port() as port, held_port() as relay_port:
        addresses = "--listen", f"{host}{port}", "--relay", relay_port
        sensors = "--interval", "100ms", "--sysroot", board.root if board else folder.parent
        command = argv("watch", "--url", url, "-o", folder, *addresses, *sensors, *options)
        env = {**os.environ, **(board.env if board else {})}
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.PIPE,
        }
        with subprocess.Popen(command, env=env, text=True, **pipes) as process:
            watch = Watch(process, folder, port, relay_port)
            try:
                wait_until(watch.is_listening)
                yield watch
            finally:
                code = watch.stop()
            assert code == 0, process.stderr.read()


def chat(watch, text="hi", stream=True):
    """Through the relay, to a fake Ollama."""
    messages = [{"role": "user", "content": text}]
    body = {"model": "m", "messages": messages, "stream": stream, "options": {}}
    return ask(watch.relay_port, "/api/chat", body)
