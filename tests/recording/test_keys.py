"""Keys that infermeter was given reach no file, and nothing else is lost."""

import json
import stat

import pytest
from fakes.server import Server
from support.program import PYTHON, infermeter, needs_root, report, run_json


def files_holding(folder, *keys):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [(f.name, key) for f in files for key in keys if key.encode() in f.read_bytes()]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_keys_from_every_source_stay_out_of_files_and_pass_to_the_terminal(board, home):
    keys = "inherited/K3y", "given-k3y", "swordfish", "pw7", "first-k3y", "second-k3y", "482913"
    (home / "vars").write_text(f"DB_PASSWORD={keys[2]}\n")
    options = ["--env", f"ACME_TOKEN={keys[1]}", "--env-file", home / "vars"]
    options += [
        "--meter",
        f"while echo 5 {keys[6]}; do echo 5; sleep .05; done # mosquitto_sub -P {keys[6]}",
    ]
    script = 'echo "$HF_TOKEN $ACME_TOKEN $DB_PASSWORD $*"; echo "<$HF_TOKEN>" >&2; sleep .1'
    arguments = "-u", f"me:{keys[3]}", "--api-key", keys[4], keys[5]
    done = board.run(
        *options, "--", "sh", "-c", script, "sh", *arguments, env={"HF_TOKEN": keys[0]}
    )
    assert not files_holding(board.out, *keys)
    assert done.stdout == " ".join([*keys[:3], *arguments]) + "\n"
    assert (board.out / "stdout.log").read_text() == "*** *** *** -u me:*** --api-key *** ***\n"


def test_a_key_that_comes_in_pieces_or_is_cut_with_its_line(board):
    key = "0123456789abcdefghij"
    code = f"""import os, time
for piece in ("a {key[:7]}", "{key[7:9]}", "{key[9:]} b\\n", "x" * 4080 + "{key}\\n", "{key[:5]}"):
    os.write(1, piece.encode()); time.sleep(0.02)"""
    board.run("--", PYTHON, "-c", code, env={"MY_SECRET": key})
    assert (board.out / "stdout.log").read_text() == f"a *** b\n{'x' * 4080}***\n{key[:5]}"
    assert key[:12] not in (board.out / "events.jsonl").read_text()


@pytest.mark.parametrize("key", ["ollama", "EMPTY", "1", "42", "512", "x", "true", "wordy"])
def test_a_short_or_placeholder_key_leaves_other_text_alone(board, key):
    text = "ollama is EMPTY: 1 x 42 512 true 0.42 wordyness unwordy"
    env = {"OPENAI_API_KEY": key, "USE_AUTH": "true"}
    marks = "echo @infermeter begin decode; echo @infermeter end tokens=42"
    summary = board.measure("--", "sh", "-c", f'echo "$0"; {marks}', text, env=env)
    assert (board.out / "stdout.log").read_text().startswith(text + "\n")
    assert summary["command"][-1] == text and summary.phase("decode")["tokens"] == 42


@pytest.mark.parametrize("key", ["zq", "k3y", "73519", 'a"long/key+1'])
def test_an_api_key_of_any_length_in_a_variable_of_any_name(board, home, key):
    with Server().start() as server:
        server.script = lambda _: (401, {"error": {"message": f"wrong key: {key}"}})
        options = "--api-key-env", "DOOR", "--env", f"DOOR={key}", "--requests", 1
        summary = board.soak("--url", server.url, *options, code=1)
        server.shutdown()
    assert summary["soak"]["failures"][0]["reason"] == "HTTP 401: wrong key: ***"
    assert run_json(board.out)["environment"]["DOOR"] == "***"
    assert "DOOR=***" in run_json(board.out)["command_line"]


def test_what_tells_runs_apart_is_kept(board):
    labels = {"kv_key": "q8_0", "max_tokens": "64", "key": "a", "pass": "2", "sort_key": "length"}
    variables = {"TOKENIZERS_PARALLELISM": "false", "CACHE_KEY": "alpha", "USE_AUTH_TOKEN": "0"}
    options = [f"--label={name}={value}" for name, value in labels.items()]
    options += [f"--env={name}={value}" for name, value in variables.items()]
    command = ["true", "--kv-key", "q4_0", "--max-tokens", "12345", "--cache-key=length"]
    command += ["--token-budget", "4321", "--pin-memory", "m.gguf", "Answer key: none of them"]
    summary = board.measure(*options, "--", *command)
    assert summary["labels"] == labels == report(board.out, "--redact")["labels"]
    assert summary["command"] == command
    assert variables.items() <= run_json(board.out)["environment"].items()


def test_labels_that_hold_keys_are_masked_and_still_differ(board, home):
    for key in ("first-k3y", "second-k3y", "first-k3y"):
        board.run("--label", f"api_key={key}", "--", "true")
    assert not files_holding(home, "-k3y")
    for options in ([], ["--redact"]):
        done = infermeter("compare", *home.glob("run?"), "--by", "api_key", "-f", "json", *options)
        assert sorted(len(arm["runs"]) for arm in json.loads(done.stdout)["arms"]) == [1, 2]


def test_a_sweep_keeps_its_settings_and_masks_its_keys(board, home):
    lists = "-L kv_key q8_0,f16 -L max_tokens 64 -L k first-k3y --rounds 1".split()
    command = "echo --kv-key {kv_key} {max_tokens} --password {k}".split()
    run = ["run", "--sysroot", board.root, "--idle", 0, "--", *command]
    infermeter("sweep", *lists, "-o", home / "s", *run)
    assert json.loads((home / "s/sweep.json").read_text())["arms"] == [
        {"kv_key": kind, "max_tokens": "64", "k": "***#1"} for kind in ("q8_0", "f16")
    ]
    assert not files_holding(home / "s", "first-k3y") and mode_of(home / "s") == 0o700


def test_the_folder_is_its_owners_alone(board, home):
    (home / "empty").mkdir(0o755)
    (home / "log.csv").write_text("time_s,power_w\n0,5\n1,6\n2,5\n")
    board.run("--", "true", umask=0)
    board.run("-o", home / "empty", "--", "true")
    infermeter("import", home / "log.csv", "-o", home / "new/imported", umask=0o022)
    folders = board.home / "run1", home / "empty", home / "new/imported", home / "new"
    assert [mode_of(folder) for folder in folders] == [0o700, 0o700, 0o700, 0o755]


@needs_root
def test_under_sudo_it_is_the_users_alone(board, home):
    home.chmod(0o777)
    board.run("--", "true", env={"SUDO_UID": "65534", "SUDO_GID": "65534"})
    assert (board.out.stat().st_uid, mode_of(board.out)) == (65534, 0o700)
