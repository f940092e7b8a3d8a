"""Wall power from a smart plug."""

import urllib.parse

import pytest
from fakes.plug import KINDS, PASSWORD, Plug
from pytest import approx
from support.benches import Bench
from support.board import rapl, values
from support.program import infermeter, report, samples
from support.synthetic import Recording, counter, gauge, microjoules, times

pytestmark = pytest.mark.native
VARIABLE = "INFERMETER_METER_PASSWORD"


def refusal(board, url, **options):
    done = board.run("--meter", url, "--", "true", code=125, **options)
    assert not board.out.exists()
    return done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_found_and_read_with_its_own_authentication(board, kind):
    with Plug(kind, PASSWORD, outlets=2) as plug:
        found = board.sensors("--meter", f"{plug.url}/?id=1", env={"http_proxy": plug.url + "/x"})
        assert values(found)["wall.power_w"] == 85 and found["energy_scope"] == ["wall"]
        assert plug.refusals <= len(KINDS), "a reading takes one request"
        assert all(path.startswith("/") for path in plug.paths), "it went through the proxy"

        assert "several outlets" in refusal(board, plug.url)
        assert VARIABLE in refusal(board, f"http://{plug.host}")
        message = refusal(board, f"http://admin:mistaken@{plug.host}")
        assert "refused the user or the password" in message and "mistaken" not in message


def test_a_pasted_command_is_never_sent(board):
    with Plug("tasmota", PASSWORD) as plug:
        query = f"user=admin&password={urllib.parse.quote(PASSWORD, '')}&cmnd=Power%20off"
        found = board.sensors("--meter", f"http://{plug.host}/cm?{query}")
    assert values(found)["wall.power_w"] == 42.5
    assert not any("off" in path for path in plug.paths)


def test_what_is_no_plug_is_refused_before_the_run(board, port):
    assert "cannot reach" in refusal(board, f"http://127.0.0.1:{port}")
    assert "no host" in refusal(board, "http://")
    with Plug("a web server") as server, Plug() as plug:
        assert "gives no power" in refusal(board, server.url)
        assert "no power for that outlet" in refusal(board, f"{plug.url}/?id=2")
        assert "number of an outlet" in refusal(board, f"{plug.url}/?id=left")


def test_an_address_without_http_is_not_run_as_a_command(board, home):
    meter = f"admin:{PASSWORD}@plug"
    sweep = ["sweep", "-L", "n", "1,2", "-o", home / "s", "run", "--meter", meter, "echo", "{n}"]
    for message in refusal(board, meter), infermeter(*sweep, code=2).stderr:
        assert "must start with http://" in message and PASSWORD not in message
    assert not (home / "s").exists()


def test_the_password_reaches_no_file_message_or_command_line(board, home):
    ancestors = "cat /proc/$PPID/cmdline /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/cmdline"
    script = f"(env; {ancestors}) > {home}/seen-{{n}}"
    with Plug("switch", PASSWORD) as plug:
        run = ["run", "--sysroot", board.root, "--idle", 0, f"--meter={plug.url}"]
        board.add(rapl("intel-rapl:0", "package-0"))
        sweep = ["sweep", "-L", "n", "1,2", "--rounds", 1, "-o", home / "sweep"]
        done = infermeter(*sweep, *run, "--", "sh", "-c", script, env=board.env)

        listed = ["sweep", "-L", "m", f"{plug.url},true", "-o", home / "listed"]
        refused = infermeter(*listed, "run", "--meter", "{m}", "--", "true", code=2)
    assert VARIABLE in refused.stderr

    runs = [path.parent for path in (home / "sweep").rglob("events.jsonl")]
    assert [samples(run, "meter")["wall.power_w"][0] for run in runs] == ["42.5", "42.5"]
    assert f"admin@{plug.host}".encode() in (home / "seen-1").read_bytes()
    files = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    for text in [*files, (done.stdout + done.stderr + refused.stderr).encode()]:
        assert PASSWORD.encode() not in text and b"c%40r" not in text


def test_a_slow_plug_that_drops_out_leaves_a_gap_and_is_read_again(board, home):
    script = f"""echo '@infermeter begin lit'; sleep 0.7; echo '@infermeter end'; sleep 0.7
        touch {home}/down; sleep 1; echo '@infermeter begin dark'; sleep 1.2
        echo '@infermeter end'; sleep 0.3; rm {home}/down
        until [ -e {home}/back ]; do sleep 0.1; done; sleep 0.3"""
    with Plug("switch", PASSWORD) as plug:

        def is_down():
            if is_off := (home / "down").exists():
                plug.nonce = "after a restart"
            return is_off

        plug.is_down, plug.delay_s = is_down, 0.55  # longer than from one request to the next
        plug.on_answer = lambda: plug.nonce == "1" or (home / "back").touch()
        meter = ["--meter", f"http://{plug.host}/?id=0"]
        summary = board.measure(*meter, "--", "sh", "-c", script, env={VARIABLE: PASSWORD})

    assert summary.phase("lit")["power_w"] == approx(42.5)
    assert "gap" in summary.codes and summary.phase("dark")["energy_j"] is None
    assert "no reading" in (board.out / "raw/meter.log").read_text()
    readings = samples(board.out, "meter")["wall.power_w"]
    assert "42.5" in readings[readings.index("") :]


def test_the_wall_is_what_measures_a_remote_server(home):
    recording = Recording(home / "r", 1, 9, command=["ssh", "server", "engine"])
    recording.table("rapl", times(10), [(counter("package-0"), microjoules([(0, 5)]))])
    recording.table("meter", times(10, 0.5), [(gauge("wall", "system"), lambda _: 300)], None)
    summary = recording.phase("decode", 2, 8, tokens=600).report()
    assert summary["energy_scope"] == ["wall"] and summary["energy_scope_label"] is None
    assert summary.phase("decode")["j_per_token"] == approx(3)
    assert "partial_scope" not in summary.codes
    assert report(home / "r", "--scope", "package-0")["total"]["power_w"] == approx(5)


def test_the_wall_measures_a_remote_bench_too(home):
    bench = Bench(home / "r").decode(100).finish()
    bench.run["subject"] = {"kind": "unknown", "remote_through": "its address"}
    bench.table("meter", times(15, 0.5), [(gauge("wall", "system"), lambda _: 300)], None)
    assert bench.report().phase("tg128")["j_per_token"] == approx(3, rel=0.02)
