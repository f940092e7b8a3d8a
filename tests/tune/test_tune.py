"""The real program tunes a fake llama-server whose best setting is known."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import pytest
from pytest import approx
from support.board import NOBODY, rapl
from support.program import (
    PYTHON,
    TESTS,
    argv,
    as_sudo_would,
    infermeter,
    needs_root,
    owners,
    processes_naming,
    report,
    wait_until,
    words,
    write_script,
)

pytestmark = pytest.mark.native

MODEL = "clients/it's a $model.gguf"


class User:
    """A home with a model, and a fake llama-server in its PATH."""

    def __init__(self, home, model=MODEL):
        self.home, self.folder, self.model = home, home / "t", model
        self.env = {"PATH": f"{home}/bin"}
        for folder in "bin", "clients":
            (home / folder).mkdir()
        (home / model).write_bytes(b"GGUF" + bytes(4092))
        server = f'exec {PYTHON} -B -S {TESTS}/fakes/tunable.py "$@" --alias {home}'
        write_script(home / "bin/llama-server", server)

    def words(self, *args):
        return ["tune", self.model, "--sysroot", self.home, "-o", self.folder, *args]

    def tune(self, *args, code=0, **env):
        return infermeter(*self.words(*args), code=code, env=self.env | env, cwd=self.home)

    def start(self, *args, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        env = os.environ | self.env | env
        return subprocess.Popen(argv(*self.words(*args)), env=env, cwd=self.home, **pipes)

    def record(self):
        return json.loads(infermeter("report", self.folder, "--format", "json").stdout)

    def trials(self, stage):
        record = self.folder / "tune.json"
        trials = json.loads(record.read_text())["trials"] if record.exists() else []
        return [trial for trial in trials if trial["stage"] == stage]

    def starts(self):
        return [json.loads(line) for line in (self.home / "starts").read_text().splitlines()]


@pytest.fixture
def user(home):
    return User(home)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("tuned"))
    given = "--kill-after", "100ms", "--env", "A=b c", "--env", "HF_TOKEN=hf_0123456789abcdef"
    process = user.start("--for", "prefill", *given, "--", "-t", "3", "--api-key", "hunter2hunter2")
    user.stdout, user.stderr = process.communicate(timeout=500)
    assert process.returncode == 0, user.stderr
    return user


@pytest.mark.slow
def test_stdout_is_the_best_sound_command_with_what_the_user_gave(tuned):
    assert tuned.stdout.count("\n") == 1
    assert shlex.split(tuned.stdout) == [
        *("env", "A=b c", "llama-server", "-m", MODEL, "-c", "4096"),
        *("-t", "3", "--api-key", "hunter2hunter2", "-fa", "off", "-ub", "1024"),
    ]
    assert all(flags.count("-t") == 1 and "hunter2hunter2" in flags for flags in tuned.starts())


@pytest.mark.slow
def test_the_gain_comes_from_fresh_trials_in_turns(tuned):
    record, trials = tuned.record(), tuned.trials("confirmation")

    assert record["verdict"] == "gain"
    assert record["gain"]["ratio"] == approx(4, rel=0.01)
    assert [bool(trial["flags"]) for trial in trials[:4]] == [False, True, True, False]
    assert record["trials"][-len(trials) :] == trials
    assert len(trials) == 2 * record["gain"]["pairs"]

    bench = report(tuned.folder / trials[1]["folder"])["bench"]
    assert bench["prefill_tokens_per_s"] == approx(trials[1]["tokens_per_s"])


@pytest.mark.slow
def test_crashes_hangs_and_changed_answers_are_survived_and_named(tuned):
    def outcomes(flag):
        return [t["outcome"] for t in tuned.record()["trials"] if flag in t["flags"]]

    assert set(outcomes("-ub 2048")) == {"failed"}
    assert outcomes("-fa on") == ["timed_out"]
    assert "changed_answers" in outcomes("q4_0")
    assert "-ub 2048 failed: alloc_buffer: out of memory" in words(tuned.stderr)
    assert processes_naming(tuned.home) == []


@pytest.mark.slow
def test_the_report_is_the_summary_and_pages_hide_what_is_private(tuned):
    text = infermeter("report", tuned.folder).stdout
    assert text.rsplit("\n\n", 1)[0] in tuned.stderr
    assert "threads (you have set it); batch size (this llama-server does not offer it)" in words(
        text
    )

    for name in "md", "html":
        page = infermeter("report", tuned.folder, "--format", name).stdout
        assert "-fa off -ub 1024" in page
        assert "clients" not in page
        assert "secret" not in page
    for file in filter(os.path.isfile, tuned.folder.rglob("*")):
        assert b"hunter2" not in file.read_bytes()
        assert b"hf_0123456789" not in file.read_bytes()
    assert (
        "text, json, md or html" in infermeter("report", tuned.folder, "-f", "svg", code=1).stderr
    )


def test_the_default_can_be_as_good(user):
    done = user.tune("--for", "prefill", "--", "-fa", "off", OFFERS="-fa -ctk")

    assert shlex.split(done.stdout) == ["llama-server", "-m", MODEL, "-c", "4096", "-fa", "off"]
    assert user.record()["verdict"] == "no_gain"
    assert "The default is as good" in words(done.stderr)


@needs_root
def test_under_sudo_the_server_and_the_files_are_the_users(user):
    user.home.chmod(0o777)
    server = user.home / "bin/llama-server"
    server.write_text(server.read_text().replace("exec ", f"{shutil.which('id')} -u >>ids; exec "))
    shutil.copytree(TESTS / "fakes", user.home / "fakes")
    server.write_text(server.read_text().replace(str(TESTS), str(user.home)))
    done = user.tune("--", "-t", "1", code=1, OFFERS="-t", **as_sudo_would(NOBODY))

    assert "there is nothing to tune" in done.stderr
    assert set((user.home / "ids").read_text().split()) == {str(NOBODY)}
    assert owners(user.folder) == {NOBODY}


def test_ctrl_c_keeps_the_joules_so_far_and_claims_nothing(user, board):
    board.add(rapl("intel-rapl:0", "package-0"))
    options = "--for", "energy", "--duration", "50s", "--sysroot", board.root, "-i", "10ms"
    process = user.start(*options, OFFERS="-fa", **board.env)
    wait_until(lambda: len(user.trials("search")) >= 2 or process.poll() is not None, 60)
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.communicate(timeout=30)

    assert process.returncode == -signal.SIGINT, stderr
    assert shlex.split(stdout) == ["llama-server", "-m", MODEL, "-c", "4096"]
    assert (user.record()["verdict"], user.record()["stopped"]) == ("unconfirmed", True)
    watts = [t["j_per_token"] * t["tokens_per_s"] for t in user.trials("search")[:2]]
    assert watts == approx([100, 50], rel=0.2)
    assert processes_naming(user.home) == []


def test_energy_without_a_sensor_is_refused_before_the_model_loads(user):
    done = user.tune("--for", "energy", code=1)

    assert "the energy cannot be measured here" in done.stderr
    assert (done.stdout, user.folder.exists(), (user.home / "starts").exists()) == (
        "",
        False,
        False,
    )


def test_a_default_that_does_not_run_shows_the_servers_words(home):
    user = User(home, "broken.gguf")
    done = user.tune(code=1)

    assert "out of memory" in done.stderr
    assert (done.stdout, user.folder.exists()) == ("", False)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["ollama:qwen3"], "not a model in Ollama"),
        (["missing.gguf"], "cannot open the model"),
        ([MODEL, "--for", "speed"], "decode, prefill, energy"),
        ([MODEL, "--agreement", "101"], "100 at most"),
        ([MODEL, "--agreement", "0.95"], "a percentage such as 95"),
        ([MODEL, "--", "-m", "other.gguf"], "leave out -m"),
        ([MODEL, MODEL], "one model"),
    ],
)
def test_bad_usage_is_refused(user, args, said):
    assert said in words(infermeter("tune", *args, code=2, env=user.env, cwd=user.home).stderr)


@pytest.mark.parametrize("content", ["", "[]", '{"trials": 1}'])
def test_a_damaged_record_is_refused(home, content):
    (home / "tune.json").write_text(content)
    assert "not the record of a tuning" in infermeter("report", home, code=1).stderr
