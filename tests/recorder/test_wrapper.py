"""The command must not notice the recorder, nor the recorder suffer from the command."""

import grp
import os
import pwd
import resource
import signal
import subprocess

import pytest
from support.board import NOBODY, rapl
from support.program import (
    IS_SANITIZED,
    MIB,
    PYTHON,
    as_sudo_would,
    infermeter,
    needs_root,
    owners,
    report,
    run_json,
    wait_until,
    write_script,
)


@pytest.mark.parametrize(("script", "code"), [("exit 0", 0), ("exit 7", 7), ("kill -KILL $$", 137)])
def test_the_exit_code_is_the_commands(board, script, code):
    assert board.measure("--", "sh", "-c", script, code=code)["exit_code"] == code


def test_commands_that_cannot_run(board, home):
    (home / "data").write_text("x")
    assert "not found" in board.run("--", "no-such-program", code=127).stderr
    assert "permission" in board.run("--", home / "data", code=126).stderr
    assert "folder" in board.run("--", home, code=126).stderr
    assert (
        "interpreter" in board.run("--", write_script(home / "s", "#!/absent\n"), code=127).stderr
    )


def test_a_folder_that_holds_anything_is_refused(home):
    (home / "out").mkdir()
    infermeter("run", "-o", home / "out", "--sysroot", home, "--", "true")
    (home / "taken").mkdir()
    (home / "taken/.hidden").touch()
    done = infermeter("run", "-o", home / "taken", "--", "echo", "ran", code=125)
    assert done.stdout == "" and "not empty" in done.stderr
    assert os.listdir(home / "taken") == [".hidden"]


def test_default_folders_are_dated_and_never_shared(home):
    for _ in range(2):
        infermeter("run", "--sysroot", home, "true", cwd=home)
    assert len(list(home.glob("infermeter-2*/summary.json"))) == 2


def test_stdin_and_binary_output_pass_unchanged(board):
    data = bytes(range(256)) * 4096 + b"\r\n@infer\r\r\n@"
    done = board.run("-q", "--", "tee", "/dev/stderr", input=data, text=False)
    assert done.stdout == done.stderr == data
    assert (
        (board.out / "stdout.log").read_bytes() == (board.out / "stderr.log").read_bytes() == data
    )
    assert report(board.out)["complete"]


def test_the_command_inherits_nothing_of_ours(board):
    script = "ls /proc/$$/fd; grep -E 'SigIgn|SigBlk' /proc/self/status"
    bare = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert (
        board.add(rapl("intel-rapl:0", "package-0")).run("--", "sh", "-c", script).stdout
        == bare.stdout
    )


@pytest.mark.parametrize("source", ["yes", "cat /dev/zero"], ids=["short lines", "endless line"])
@pytest.mark.native
def test_a_flood_does_not_grow_our_memory(board, source):
    size = (20 if IS_SANITIZED else 200) * MIB
    summary = board.measure(
        "--", "sh", "-c", f"{source} | head -c {size}", stdout=subprocess.DEVNULL
    )
    assert (board.out / "stdout.log").stat().st_size == size
    assert IS_SANITIZED or summary["recorder"]["peak_rss_bytes"] < 8 * MIB


def test_a_reader_that_stalls_delays_neither_marks_nor_signals(board):
    script = "yes & sleep 0.2; echo '@infermeter begin late' >&2; wait"
    with board.start("--", "sh", "-c", script, stdout=subprocess.PIPE) as recorder:
        events = board.out / "events.jsonl"
        wait_until(lambda: events.exists() and "begin late" in events.read_text())
        recorder.terminate()
        assert recorder.wait(30) == -signal.SIGTERM
    assert report(board.out)["complete"]


def test_marks_behind_a_slow_reader_are_pointed_out(board):
    script = "head -c 90000 /dev/zero; echo; sleep 0.1; echo @infermeter begin late"
    with board.start("--", "sh", "-c", script, stdout=subprocess.PIPE) as recorder:
        with pytest.raises(subprocess.TimeoutExpired):
            recorder.wait(0.8)
        recorder.stdout.read()
    assert report(board.out).subjects("inferred") == ["late"]


def test_a_slow_reader_gets_every_byte(board):
    with board.start("--", "head", "-c", "150000", "/dev/zero", stdout=subprocess.PIPE) as recorder:
        first = recorder.stdout.read1(30000)
        with pytest.raises(subprocess.TimeoutExpired):
            recorder.wait(0.6)
        assert len(first + recorder.stdout.read()) == 150000


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_command_once_and_the_report_is_written(board, send, number):
    script = f"""
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{number}])
print("ready", flush=True)
signal.sigwait([{number}])
sys.exit(4 if signal.sigtimedwait([{number}], 0.1) else 3)
"""
    with board.start(
        "--",
        PYTHON,
        "-c",
        script,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as recorder:
        recorder.stdout.readline()
        send(recorder.pid, number)
        assert b"total" in recorder.communicate(timeout=30)[1]
    assert recorder.returncode == 3
    assert (board.out / "summary.json").exists()


@pytest.mark.native
def test_nohup_still_protects_the_command(board):
    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    assert (
        board.run("--", "sh", "-c", "kill -HUP $PPID $$; echo on", preexec_fn=ignore_hangups).stdout
        == "on\n"
    )


def test_a_signal_during_the_baseline_starts_nothing(board, home):
    board.add(rapl("intel-rapl:0", "package-0"))
    with board.start("--idle", "1m", "--", "touch", home / "ran") as recorder:
        wait_until((board.out / "run.json").exists)
        recorder.terminate()
    assert recorder.returncode == -signal.SIGTERM
    assert not (home / "ran").exists()
    assert report(board.out)["exit_code"] is None


def test_a_write_that_fails_is_reported_and_harms_nothing(board):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    script = "echo '@infermeter begin a' >&2; sleep 0.1; seq 100000"
    done = board.run("--", "sh", "-c", script, preexec_fn=limit_file_size, code=125)
    assert done.stdout.endswith("\n100000\n") and "cannot write" in done.stderr
    summary = report(board.out)
    assert (summary["complete"], summary["exit_code"], summary.names[0]) == (False, 0, "a")


@needs_root
def test_under_sudo_the_command_and_the_recording_are_the_users(board, home):
    members = [name for group in grp.getgrall() for name in group.gr_mem if name != "root"]
    account = pwd.getpwnam(members[0]) if members else pwd.getpwuid(NOBODY)
    home.chmod(0o777)
    board.add(rapl("intel-rapl:0", "package-0"))
    (board.sys / "class/powercap/intel-rapl:0/energy_uj").chmod(0o400)
    # A command that ends within a few of the counter's steps gets no energy.
    script = "id -u; echo $HOME; id -G; sleep 0.2"
    summary = board.measure("--", "sh", "-c", script, env=as_sudo_would(account.pw_uid), cwd=home)
    uid, user_home, groups = board.done.stdout.splitlines()
    assert (int(uid), user_home) == (account.pw_uid, account.pw_dir)
    assert set(map(int, groups.split())) == set(os.getgrouplist(account.pw_name, account.pw_gid))
    assert summary["total"]["energy_j"] > 0 and summary["total"]["rchar_bytes"] > 0
    assert owners(board.out) == {account.pw_uid}


@needs_root
@pytest.mark.parametrize("options", [[], ["--as-root"]])
def test_sudo_writes_only_where_the_user_may(board, home, options):
    assert (
        "permission"
        in board.run(*options, "--", "true", env=as_sudo_would(NOBODY), code=125).stderr
    )
    home.chmod(0o777)
    done = board.run(*options, "--", "id", "-u", env=as_sudo_would(NOBODY))
    assert int(done.stdout) == (0 if options else NOBODY)
    assert owners(board.out) == {NOBODY}


def test_no_secret_is_recorded(board):
    env = {
        "HF_TOKEN": "tokenvalue1",
        "LLAMA_API_KEY": "keyvalue22",
        "OMP_NUM_THREADS": "4",
        "EDITOR": "private",
    }
    arguments = [
        "--api-key",
        "keyvalue33",
        "--hf-token=keyvalue44",
        "x tokenvalue1",
        "--max-tokens",
        "9",
    ]
    options = [
        "--env",
        "MY_SECRET=keyvalue55",
        "--env",
        "MODE=fast",
        "--unset",
        "EDITOR",
        "--label",
        "url=https://me:keyvalue66@host/",
    ]
    done = board.run(
        *options,
        "--",
        "sh",
        "-c",
        '[ "$2$MY_SECRET$EDITOR" = keyvalue33keyvalue55 ]',
        "sh",
        *arguments,
        env=env,
    )
    run = run_json(board.out)
    assert run["command"][4:] == [
        "--api-key",
        "***",
        "--hf-token=***",
        "x ***",
        "--max-tokens",
        "9",
    ]
    assert {
        "OMP_NUM_THREADS": "4",
        "LLAMA_API_KEY": "***",
        "MODE": "fast",
        "EDITOR": None,
    }.items() <= run["environment"].items()
    assert "HF_TOKEN" not in run["environment"] and "PATH" not in run["environment"]
    written = done.stderr + "".join(path.read_text() for path in board.out.rglob("*.*"))
    assert not [
        secret
        for secret in (
            "tokenvalue1",
            "keyvalue22",
            "keyvalue44",
            "keyvalue55",
            "keyvalue66",
            "private",
        )
        if secret in written
    ]
