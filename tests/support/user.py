"""Someone who benches models on a fake llama-server."""

import json
import shlex

from support.program import PYTHON, TESTS, infermeter, write_script

GGUF = b"GGUF" + bytes(4092)
CACHES = "LLAMA_CACHE", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "OLLAMA_MODELS"


class User:
    """A home with a fake llama-server in its PATH. Nothing listens at its OLLAMA_HOST."""

    def __init__(self, home, port):
        self.home, self.folder = home, home / "r"
        self.short_options = (
            "--sysroot",
            home,
            "--idle",
            0,
            "--duration",
            "200ms",
            "-o",
            self.folder,
        )
        self.env = {"HOME": str(home), "PATH": f"{home}/bin", "OLLAMA_HOST": f"127.0.0.1:{port}"}
        self.env |= dict.fromkeys(CACHES, "")
        self.use_server(f'exec {PYTHON} -B {TESTS}/fakes/llama_server.py "$@" {home}')

    def use_server(self, script):
        write_script(self.write("bin/llama-server"), script)

    def write(self, name, content=GGUF):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def run(self, *args, code=0, **env):
        return infermeter(*args, code=code, env=self.env | env, cwd=self.home)

    def bench(self, *args, **options):
        return self.run("bench", *self.short_options, *args, **options)

    def starts(self):
        return [json.loads(line) for line in (self.home / "starts").read_text().splitlines()]

    def listed(self, **env):
        lines = self.run("bench", "--sysroot", self.home, **env).stdout.splitlines()
        commands = filter(None, (shlex.split(line, comments=True) for line in lines))
        return [model for _, _, model in commands]
