"""Several models in one bench, and their quality against the first."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from fakes import predicting
from fakes.batching import Batching
from fakes.ollama import Ollama
from support.program import (
    argv,
    as_sudo_would,
    infermeter,
    needs_root,
    owners,
    processes_naming,
    report,
    run_json,
    samples,
    wait_until,
    words,
)
from support.user import User

pytestmark = pytest.mark.native

MODELS = "broken.gguf", "acme/fine, {model}.gguf", "acme/coarse.gguf"
SHORT = "--quick", "--only", "pp64,tg8,agreement", "--duration", "40ms"


@pytest.fixture
def user(home, port):
    return User(home, port)


def ledger(user):
    return json.loads((user.folder / "sweep.json").read_text())


def qualities(user):
    """By the label `model`. Only one recording of a model may have any."""
    summaries = (json.loads(path.read_text()) for path in user.folder.glob("[0-9]*/*/summary.json"))
    pairs = [(each["labels"]["model"], each["quality"]) for each in summaries if each["quality"]]
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def assert_is_coarse(quality):
    swapped = 1 - quality["top_token_agreement_pct"] / 100
    # A busy machine has time for fewer prefixes, and their number need not divide by four.
    prefixes = quality["prefixes"]
    assert swapped == pytest.approx(prefixes // 4 / prefixes, abs=0.01)
    assert quality["top_token_agreement_low_pct"] < 75 < quality["top_token_agreement_high_pct"]
    assert quality["kl_divergence"] == pytest.approx(swapped * predicting.SWAP_NATS, rel=1e-3)
    assert quality["listed_pct"] == pytest.approx(100 * sum(predicting.SHARES), abs=0.01)


@pytest.fixture(scope="module")
def benched(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("models"), 0)
    for model in MODELS:
        user.write(model)
    user.done = user.bench(*SHORT, *MODELS, "--", "--api-key", "hunter2hunter2", code=1)
    return user


def test_the_models_take_balanced_turns_with_the_same_settings(benched):
    starts = [start["flags"] for start in benched.starts()]
    order = [MODELS.index(flags[1]) for flags in starts]

    assert order[:5] == [0, 1, 2, 2, 1] and order[5:] in ([1, 2, 2, 1], [2, 1, 1, 2])
    assert {tuple(flags[2:4]) for flags in starts} == {("-c", "4096")}
    assert processes_naming(benched.home) == []


def test_a_model_that_fails_costs_only_its_row(benched):
    arms = json.loads((benched.folder / "comparison.json").read_text())["arms"]

    assert [len(arm["runs"]) for arm in arms] == [4, 0, 4]
    assert "not within the file bounds" in benched.done.stderr
    assert "coarse.gguf" in benched.done.stdout and "not in the baseline" not in benched.done.stdout
    assert "Run 3 of 12, about" in benched.done.stderr


def test_quality_is_against_the_first_model_that_ran(benched):
    fine, coarse = map(qualities(benched).get, MODELS[1:])

    assert fine["is_reference"] and fine["kl_divergence"] == 0
    assert coarse["reference"] == MODELS[1] and not coarse["is_reference"]
    assert_is_coarse(coarse)


def test_a_report_needs_only_its_own_recording(benched, home):
    (first,) = benched.folder.glob("3-*/round-1")
    shutil.copytree(first, home / "alone")

    assert report(home / "alone")["quality"] == qualities(benched)[MODELS[2]]
    assert "the top token of fine" in words(infermeter("report", home / "alone").stdout)


def test_the_work_for_the_predictions_is_in_no_figure(benched):
    (first,) = benched.folder.glob("3-*/round-1")
    columns, end_ns = samples(first, "process"), run_json(first)["exit"]["exit_ns"]
    readings = zip(columns["t_ns"], columns["process.cpu_s"])
    later_s = [float(cpu_s) for t_ns, cpu_s in readings if int(t_ns) >= end_ns]

    assert report(first)["total"]["cpu_s"] <= later_s[0] < later_s[-1]


def test_pages_hide_the_folders_and_no_file_has_the_key(benched):
    pages = [*benched.folder.rglob("*.html"), *benched.folder.rglob("card.md")]
    files = [path for path in benched.folder.rglob("*") if path.is_file()]

    assert len(pages) > 8 and not [page for page in pages if "acme" in page.read_text()]
    assert not [file for file in files if b"hunter2" in file.read_bytes()]


@pytest.mark.parametrize(
    ("model", "reason"),
    [("foreign.gguf", "vocabulary differs"), ("mute.gguf", "gives no log-probabilities")],
)
def test_what_cannot_be_compared_is_null_with_the_reason(benched, user, model, reason):
    (reference,) = benched.folder.glob("2-*/round-1")
    done = user.bench("--only", "agreement", "--reference", reference, user.write(model))
    quality = report(user.folder)["quality"]

    assert quality["top_token_agreement_pct"] is None and quality["kl_divergence"] is None
    assert reason in quality["reason"] and reason in words(done.stderr)


def test_a_server_at_an_address_may_give_an_unordered_object_of_tokens(benched, user, server):
    (reference,) = benched.folder.glob("2-*/round-1")
    Batching(server)
    server.handlers["/v1/completions"] = lambda body: predicting.completion("coarse vllm", body)
    user.bench("--only", "agreement", "--reference", reference, "--url", server.url)

    assert_is_coarse(report(user.folder)["quality"])


@pytest.mark.slow
def test_files_of_one_name_are_called_alike_on_the_terminal_and_in_a_post(user):
    done = user.bench("--quick", "--only", "agreement", *map(user.write, ["a/m.gguf", "b/m.gguf"]))

    assert "\nm (2) " in done.stdout
    assert "\n| m (2) |" in user.run("compare", user.folder, "--format", "md").stdout


def test_a_bench_without_any_test_is_refused(user):
    done = user.bench("--only", "tasks", "--no-quality", user.write("m.gguf"), code=2)

    assert "no test would run" in done.stderr


def test_a_reference_must_hold_predictions(benched, user):
    (later,) = benched.folder.glob("2-*/round-2")
    done = user.bench("--reference", later, user.write("m.gguf"), code=2)

    assert "holds no predictions" in done.stderr


def test_ollama_gets_the_same_context_and_keeps_no_model_in_memory_meanwhile(user, server):
    ollama, asked, loaded_during = Ollama(server), [], []
    ollama.context = 999
    user.env["OLLAMA_HOST"] = f"127.0.0.1:{server.server_port}"

    def generate(body):
        asked.append(body)
        if body.get("logprobs"):
            return predicting.ollama_reply(body | {"model": "coarse"})
        if body.get("keep_alive") == 0:
            loaded_during.append((user.home / "starts").exists())
        return ollama.generate({"prompt": "", "options": {}} | body)

    server.handlers["/api/generate"] = generate
    user.bench("--quick", "--only", "agreement", user.write("m.gguf").name, "ollama:m")

    assert_is_coarse(qualities(user)["ollama:m"])
    assert {body["options"]["num_ctx"] for body in asked if body.get("logprobs")} == {4096}
    assert loaded_during[0] is False and ollama.context == 999


@pytest.mark.slow
def test_every_model_gets_the_lengths_that_the_first_had_time_for(user):
    models = user.write("slow.gguf").name, user.write("fast.gguf").name
    user.bench("--quick", "--no-quality", "--duration", "400ms", *models)

    tests = [json.loads(path.read_text())["bench"] for path in user.folder.rglob("summary.json")]
    (names,) = {(each["prefill"]["phase"], each["decode"]["phase"]) for each in tests}
    assert len(tests) == 8 and names[1] == "tg8" and qualities(user) == {}


@pytest.mark.slow
def test_ctrl_c_keeps_what_is_done_and_a_resume_makes_the_rest(user):
    server = (user.home / "bin/llama-server").read_text().splitlines()[-1]
    hold = "case $2 in coarse*) [ -e held ] || { : >held; exec /bin/sleep 60; };; esac"
    user.use_server(f"{hold}\n{server}")
    command = (
        "--quick",
        "--only",
        "agreement",
        user.write("fine.gguf").name,
        user.write("coarse.gguf").name,
    )

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    typed = argv("bench", *user.short_options, *command)
    with subprocess.Popen(typed, env=os.environ | user.env, cwd=user.home, **pipes) as bench:
        wait_until((user.home / "held").exists)
        bench.send_signal(signal.SIGINT)
        stdout, stderr = bench.communicate()
    assert "fine.gguf" in stdout and "stopped after 1 of 2 runs" in stderr and "--resume" in stderr

    user.bench(*command, "--resume")
    assert [run["state"] for run in ledger(user)["runs"]] == ["done", "interrupted", "done"]
    assert_is_coarse(qualities(user)["coarse.gguf"])


@needs_root
@pytest.mark.slow
def test_under_sudo_every_file_is_the_users_and_the_folder_is_dated(user):
    user.use_server("/usr/bin/id -u >>started")
    os.chown(user.home, 65534, 65534)
    models = user.write("a.gguf").name, user.write("b.gguf").name
    user.run("bench", "--sysroot", user.home, "--idle", 0, *models, code=1, **as_sudo_would(65534))

    assert (user.home / "started").read_text().split().count("65534") >= 2
    assert owners(next(user.home.glob("infermeter-2*"))) == {65534}
