"""A watch with a listener and a relay, and the clients that talk to them."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
import types

from support.board import folder_of, hwmon, rapl
from support.program import wait_until
from support.watches import Watch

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


class ServingWatch(Watch):
    def __init__(self, board, folder, port, relay_port, *options, host):
        self.port, self.relay_port = port, relay_port
        ports = "--listen", f"{host}{port}", "--relay", relay_port
        super().__init__(board, "-q", "-i", "100ms", *ports, *options, folder=folder)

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


@contextlib.contextmanager
def watching(folder, url, *options, board=None, host="", is_real=False):
    """`host` ends with a colon. A fake server lives in the test's process, whose work is not a
    model's, so a sleeping process is measured in its place."""
    no_sensors = types.SimpleNamespace(root=folder.parent, env={})
    with (
        held_port() as port,
        held_port() as relay_port,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sleeper,
    ):
        options = "--url", url, *options, *(() if is_real else ("--pid", sleeper.pid))
        with ServingWatch(
            board or no_sensors, folder, port, relay_port, *options, host=host
        ) as watch:
            yield watch


def chat(watch, text="hi", stream=True):
    """Through the relay, to a fake Ollama."""
    messages = [{"role": "user", "content": text}]
    body = {"model": "m", "messages": messages, "stream": stream, "options": {}}
    return ask(watch.relay_port, "/api/chat", body)
