"""From a model to a server: llama-server's command, Ollama, the list of models, and bad input."""

import datetime
import json
import os
import shutil
import subprocess

import pytest
from fakes.ollama import Ollama
from support.program import (
    BUILD,
    as_sudo_would,
    events,
    infermeter,
    needs_root,
    owners,
    processes_naming,
    report,
    run_json,
    words,
)
from support.user import GGUF, User

pytestmark = pytest.mark.native


@pytest.fixture
def user(home, port):
    return User(home, port)


def test_a_file_is_benched_on_llama_server_and_pages_hide_its_folder(user):
    model = "clients/acme/m-00002-of-00002.gguf"
    first, _ = user.write(model.replace("2-of", "1-of")), user.write(model)
    user.bench(model, "--", "--api-key", "hunter2hunter2", "-t", "3")
    summary = report(user.folder)

    assert summary["bench"]["decode_tokens_per_s"] > 0
    assert summary["labels"] == {"model": model}
    assert summary["model"]["size_bytes"] == 2 * len(GGUF)
    assert user.home / user.starts()[0]["flags"][1] == first
    assert processes_naming(user.home) == []

    assert "hunter2" not in (user.folder / "run.json").read_text()
    assert "acme" not in (user.folder / "report.html").read_text()
    page = infermeter("report", user.folder, "--format", "md").stdout
    assert "acme" not in page and "-t 3" in page and ".../m-00002-of-00002.gguf" in page


@pytest.mark.parametrize(
    ("typed", "env", "added", "is_unified"),
    [
        ("-- -C 3", {}, "-c 8448 -np 16", True),
        ("--quick", {}, "-c 2304 -np 8", True),
        ("--depth 0,32768 --concurrency 1,4", {}, "-c 33024 -np 4", True),
        ("--quick --concurrency 64", {}, "-c 16384 -np 64", True),
        ("-- --ctx-size 1024", {}, "-np 4", True),
        ("", {"LLAMA_ARG_CTX_SIZE": "0"}, "-np 16", True),
        ("--env LLAMA_ARG_N_PARALLEL=40", {}, "-c 10240", True),
        ("-- -c 4096 -np 2", {}, "", False),
    ],
)
def test_our_settings_fill_in_only_what_the_user_left_open(user, typed, env, added, is_unified):
    user.use_server('echo "$* $LLAMA_ARG_KV_UNIFIED" >started')
    user.bench(user.write("m.gguf").name, *typed.split(), code=1, **env)

    started = (user.home / "started").read_text()
    assert started.split("--host")[0].split() == ["-m", "m.gguf", *added.split()]
    assert started.endswith(" 1\n") == is_unified


def test_a_download_is_not_timed_and_the_users_port_is_used(user, port):
    user.bench("hf:maker/tiny:Q4_0", "--", "--port", port, DOWNLOAD_S="0.2")
    download, *loads = user.starts()

    assert download["flags"].count("--port") == 1
    assert str(port) in run_json(user.folder)["soak"]["url"]
    assert len(loads) == len(events(user.folder, "launch"))
    assert "LLAMA_OFFLINE" not in download["env"] and loads[0]["env"]["LLAMA_OFFLINE"] == "1"
    assert report(user.folder)["model"]["size_bytes"] == 8192
    assert "hf:maker/tiny:Q4_0" in infermeter("report", user.folder, "--format", "md").stdout


@pytest.mark.parametrize(
    ("typed", "code", "message"),
    [
        ("none.gguf", 2, "cannot open the model none.gguf: no such file"),
        ("bin", 2, "bin is a folder"),
        ("empty.gguf", 2, "It is empty"),
        ("page.gguf", 2, "It is a web page"),
        ("lfs.gguf", 2, "git lfs pull"),
        ("m-00001-of-00002.gguf", 2, "missing: cannot open m-00002-of-00002.gguf"),
        ("m.gguf m.gguf", 2, "m.gguf is named twice"),
        ("m.gguf none.gguf", 2, "cannot open the model none.gguf"),
        ("m.gguf --resume", 2, "a bench of several models"),
        ("m.gguf --reference bin", 2, "bin is not a recording"),
        ("m.gguf --as-reference --no-quality", 2, "only one of"),
        ("m.gguf --url 127.0.0.1:1", 2, "not both"),
        ("m.gguf -t 4", 2, "flags for llama-server go after --"),
        ("m.gguf -- llama-server", 2, "use --llama-server PATH"),
        ("m.gguf -- -m other.gguf", 2, "leave out -m"),
        ("hf:tiny", 2, "USER/REPO"),
        ("ollama:m -- -t 4", 2, "neither --llama-server nor flags"),
        ("", 2, "needs a MODEL or --url"),
        ("ollama:m", 1, "Start it with `ollama serve`"),
        ("m.gguf --llama-server ./none", 1, "./none: command not found"),
        ("broken.gguf", 1, "output ends with:\n  error loading model: the tensor is not within"),
        ("hf:maker/broken", 1, "file bounds\ninfermeter: llama-server could not download"),
    ],
)
def test_bad_input_gets_its_cause_and_leaves_nothing(user, typed, code, message):
    for name in "m.gguf", "broken.gguf", "m-00001-of-00002.gguf":
        user.write(name)
    user.write("empty.gguf", b"")
    user.write("page.gguf", b"\n<!DOCTYPE html>")
    user.write("lfs.gguf", b"version https://git-lfs.github.com/spec/v1\n")

    assert message in user.bench(*typed.split(), code=code).stderr
    assert not user.folder.exists() and processes_naming(user.home) == []


def test_a_model_beyond_memory_is_tried_and_its_failure_is_explained(user):
    os.truncate(user.write("m.gguf"), 4 << 40)
    user.use_server("echo failed to allocate >&2; kill -KILL $$")
    stderr = user.bench("m.gguf", code=1).stderr

    assert "failed to allocate" in stderr and "memory ran out" in stderr
    assert "the model may be too large" in stderr


def test_without_an_engine_it_says_how_to_get_one(user):
    shutil.rmtree(user.home / "bin")

    assert "brew install llama.cpp" in user.bench(user.write("m.gguf"), code=1).stderr
    assert "brew install llama.cpp" in user.run("bench", "--sysroot", user.home).stdout


@needs_root
def test_under_sudo_the_download_and_the_server_are_the_users(user):
    user.use_server("/usr/bin/id -u >>started")
    os.chown(user.home, 65534, 65534)
    user.bench("hf:maker/tiny", code=1, **as_sudo_would(65534))

    assert set((user.home / "started").read_text().split()) == {"65534"}
    assert owners(user.home / "started") == {65534}


@pytest.mark.slow
def test_a_sweep_keeps_its_own_label_and_compares_benches(user):
    user.write("a.gguf"), user.write("b.gguf")
    bench = "bench", "{model}.gguf", "--sysroot", user.home, "--idle", 0, "--duration", "200ms"
    done = user.run("sweep", "-L", "model", "a,b", "--rounds", 2, "-o", "s", *bench)

    labels = [run_json(path.parent)["labels"]["model"] for path in user.home.glob("s/**/run.json")]
    assert sorted(labels) == ["a", "a", "b", "b"]
    assert "b against a" in done.stdout and "another command" not in words(done.stdout)


@pytest.fixture
def ollama(server, user):
    ollama = Ollama(server)
    server.pages["/api/tags"] = lambda: {"models": [{"name": "m:latest"}]}
    user.env["OLLAMA_HOST"] = f"127.0.0.1:{server.server_port}"
    return ollama


def test_a_model_that_ollama_had_not_loaded_is_unloaded_again(user, ollama):
    user.bench("ollama:m")

    assert ollama.chats and ollama.context is None
    assert report(user.folder)["labels"] == {"model": "ollama:m"}


def test_ollamas_loaded_models_get_their_context_and_time_back(user, ollama, server):
    in_an_hour = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(hours=1)
    before = [
        {"name": "m:latest", "context_length": 999, "expires_at": "2318-01-01T00:00:00Z"},
        {"name": "other:1b", "context_length": 777, "expires_at": in_an_hour.isoformat()},
    ]
    asked = []
    server.pages["/api/ps"] = lambda: ollama.running() if asked else {"models": before}
    server.handlers["/api/generate"] = lambda body: (
        asked.append(body) or ollama.generate({"prompt": "", "options": {}} | body)
    )
    user.bench("ollama:m")

    kept = [(b["model"], b["options"]["num_ctx"], b["keep_alive"]) for b in asked[-2:]]
    assert kept == [("m:latest", 999, -1), ("other:1b", 777, pytest.approx(3570, abs=30))]


def test_a_model_that_ollama_lacks_is_not_pulled(user, ollama, server):
    server.handlers["/api/show"] = lambda _: (404, {"error": "not found"})
    stderr = user.bench("ollama:x", code=1).stderr

    assert "`ollama pull x`. Ollama has m:latest." in stderr
    assert not user.folder.exists() and not ollama.chats


def test_the_list_has_each_model_once_as_a_shell_takes_it(user):
    hub = ".cache/huggingface/hub/models--a--b"
    blob = user.write(f"{hub}/blobs/1234")
    links = [user.write(f"{hub}/snapshots/{commit}/b.gguf") for commit in "cd"]
    for link in links:
        link.unlink()
        link.symlink_to(blob)
    split = [user.write(f".cache/llama.cpp/s-0000{part}-of-00002.gguf") for part in "12"]
    odd = user.write(".lmstudio/models/a/b/it's $(odd).gguf")
    user.write(".lmstudio/models/a/b/mmproj-f16.gguf")
    user.write(".lmstudio/models/a/b/failed.gguf", b"")

    layers = [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:1"}]
    user.write(".ollama/models/blobs/sha256-1")
    for name in "hf.co/a/b/Q4", "registry.ollama.ai/library/m/8b", "registry.ollama.ai/me/m/latest":
        user.write(f".ollama/models/manifests/{name}", json.dumps({"layers": layers}).encode())

    in_ollama = ["ollama:hf.co/a/b:Q4", "ollama:m:8b", "ollama:me/m:latest"]
    assert user.listed() == [*in_ollama, *map(str, [split[0], links[0], odd])]


def test_the_list_asks_the_ollama_that_the_user_names(user, ollama):
    assert user.listed() == ["ollama:m:latest"]


def test_the_stand_in_engine_serves_a_bench(user, port):
    engine, weights = BUILD / "standin-engine", user.home / "weights"
    subprocess.run([engine, "--create", weights, "2"], check=True)
    server = "--url", f"127.0.0.1:{port}", "--", engine, "--serve", weights, port
    user.bench("--duration", "1s", *server)

    assert report(user.folder)["bench"]["decode_tokens_per_s"] > 0
