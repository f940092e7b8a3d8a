"""Unmodified llama-bench: what we ask of it, and how its output becomes phases."""

import csv
import json
import re

import pytest
from pytest import approx
from support.program import PYTHON, TESTS, capture, run_json, write_script
from support.synthetic import Recording, counter, microjoules, times


@pytest.fixture
def bench(home):
    return write_script(home / "llama-bench", f'exec {PYTHON} {TESTS}/fakes/llama_bench.py "$@"')


def record(samples_s, n_prompt=0, n_gen=0, **settings):
    samples = [round(s * 1e9) for s in samples_s]
    fields = {"n_prompt": n_prompt, "n_gen": n_gen, "avg_ns": sum(samples) // len(samples)}
    return json.dumps({"build_commit": "abc", **settings, **fields, "samples_ns": samples})


def progress(*steps):
    return [(t, f"llama-bench: benchmark {text}") for t, text in steps]


def spans(phase):
    return [(approx(span["start_s"]), approx(span["duration_s"])) for span in phase["spans"]]


def test_what_we_asked_for_is_only_logged(board, bench):
    summary = board.measure("-q", "--", "nice", bench, "-r", "2")
    assert run_json(board.out)["added_arguments"] == ["--progress", "-oe", "jsonl"]
    assert board.done.stderr == "loaded a backend\n"
    assert board.done.stdout == (board.out / "stdout.log").read_text()
    assert summary.names == ["load", "warmup", "pp32", "tg8", "other"]
    records = [json.loads(line) for line in (board.out / "stderr.log").open() if line[0] == "{"]
    assert summary.phase("tg8")["duration_s"] == approx(sum(records[1]["samples_ns"]) / 1e9)
    assert summary.phase("tg8")["tokens"] == 16
    assert summary["total"]["tokens"] is None
    assert summary.codes == {"no_energy"}


def test_what_the_user_asked_for_is_shown(board, bench):
    summary = board.measure("-q", "--", bench, "--progress", "-oe", "csv")
    assert run_json(board.out)["added_arguments"] == []
    assert "benchmark 2/2" in board.done.stderr
    assert summary.phase("pp32")["tokens"] == 64
    assert summary.phase("pp32")["tokens_per_s_stddev"] is None
    assert summary.subjects("inferred") == ["pp32", "tg8"]


def test_engine_names_a_renamed_build(board, bench):
    renamed = bench.rename(bench.with_name("fork"))
    assert "tg8" in board.measure("--engine", "llama-bench", "--", renamed).names
    assert run_json(board.out)["added_arguments"] != []


def test_an_inline_script_is_not_run_twice_to_ask_for_help(board, home):
    board.run("--engine", "llama-bench", "--", "sh", "-c", f"echo ran >> {home}/runs")
    assert (home / "runs").read_text() == "ran\n"


def test_an_old_build_gets_no_option_that_it_lacks(board, bench):
    summary = board.measure("--", bench, "-r", "2", env={"FAKE_BUILD": "old"})
    assert summary.phase("tg8")["tokens"] == 16
    assert summary.phase("tg8")["spans"][0]["start_s"] is not None
    assert summary.subjects("inferred") == ["pp32", "tg8"]


def test_a_run_that_fails_halfway_keeps_the_finished_case(board, bench):
    summary = board.measure("--", bench, env={"FAKE_BUILD": "fails"}, code=1)
    assert summary.phase("pp32")["tokens"] == 64
    assert summary.phase("case2")["tokens"] is None


def test_untimed_work_and_late_lines_do_not_change_a_repetition(home):
    recording = Recording(home).lines(
        *progress(
            (1.0, "1/1: starting"),
            (2.0, "1/1: warmup prompt run"),
            (3.0, "1/1: depth run 1/3"),
            (4.0, "1/1: prompt run 1/3"),
            (4.5, "1/1: generation run 1/3"),
            (5.4, "1/1: depth run 2/3 (cached)"),
            (5.4, "1/1: prompt run 2/3"),
            (6.39, "1/1: prompt run 3/3"),
        ),
        (7.5, record([1, 1, 1], 16, 4, n_depth=64)),
    )
    summary = recording.report()
    assert spans(summary.phase("pp16+tg4@d64")) == [(4, 1), (5.4, 1), (6.4, 1)]
    assert summary.phase("pp16+tg4@d64")["tokens_per_s"] == 20
    assert spans(summary.phase("depth")) == [(3, 1), (5, 0.4)]
    assert sum(phase["duration_s"] for phase in summary["phases"]) == approx(10)


def test_cases_that_differ_in_a_setting_are_never_merged(home):
    cases = [
        ("a/m.gguf", 1, False),
        ("a/m.gguf", 4, True),
        ("b/m.gguf", 4, True),
        ("b/m.gguf", 4, True),
    ]
    recording = Recording(home)
    for i, (path, threads, flash) in enumerate(cases):
        recording.lines(
            (
                2 * i + 2,
                record(
                    [1],
                    n_gen=8,
                    model_filename=path,
                    n_threads=threads,
                    flash_attn=flash,
                    n_batch=8,
                    test_time=i,
                ),
            )
        )
    assert recording.report().names[:4] == [
        "tg8 model=a/m.gguf threads=1 flash_attn=0",
        "tg8 model=a/m.gguf threads=4 flash_attn=1",
        "tg8 model=b/m.gguf threads=4 flash_attn=1",
        "tg8 model=b/m.gguf threads=4 flash_attn=1 #2",
    ]


@pytest.mark.parametrize(("first_at_s", "j_per_token"), [(4, 5), (9, None)])
def test_buffered_results_give_speed_but_no_energy(home, first_at_s, j_per_token):
    recording = Recording(home).table("rapl", times(11), [(counter("cpu"), microjoules([(0, 40)]))])
    recording.lines((first_at_s, record([1, 1], 8)), (9, record([1, 1], 0, 4)), stream="stdout")
    phase = recording.report().phase("pp8")
    assert (phase["tokens_per_s"], phase["j_per_token"]) == (8, approx(j_per_token))


def test_lines_that_all_came_at_the_end_give_speed_but_no_energy(home):
    recording = Recording(home).table("rapl", times(11), [(counter("cpu"), microjoules([(0, 40)]))])
    recording.lines(
        *progress((5, "1/1: starting"), (5, "1/1: prompt run 1/1")), (5, record([2], 8))
    )
    phase = recording.report().phase("pp8")
    assert (phase["tokens_per_s"], phase["j_per_token"]) == (4, None)


@pytest.mark.parametrize(("layers", "j_per_token"), [(99, None), (0, 5)])
def test_a_run_on_an_unmeasured_gpu_has_no_joules_per_token(home, layers, j_per_token):
    recording = Recording(home).table("rapl", times(11), [(counter("cpu"), microjoules([(0, 40)]))])
    summary = recording.lines((5, record([1], 8, backends="CUDA", n_gpu_layers=layers))).report()
    assert summary.phase("pp8")["j_per_token"] == approx(j_per_token)
    assert ("partial_scope" in summary.codes) == (j_per_token is None)


def expected_cases(path):
    """(prompt, generated, depth, tokens/s) for each case, read independently of the product."""
    text = path.read_text()
    if path.suffix == ".md":
        rows = re.findall(r"\| +(?:pp(\d+))?\+?(?:tg(\d+))?(?: @ d(\d+))? \| +([\d.]+) ±", text)
        return [(int(p or 0), int(g or 0), int(d or 0), float(rate)) for p, g, d, rate in rows]
    if path.suffix == ".csv":
        keys, *cells = csv.reader(text.splitlines())
        rows = [dict(zip(keys[::-1], row[::-1])) for row in cells]  # b1275's header lacks a setting
    elif path.suffix == ".sql":
        inserts = re.findall(r"\((.*)\) VALUES \('(.*)'\);", text)
        rows = [dict(zip(k.split(", ")[::-1], v.split("', '")[::-1])) for k, v in inserts]
    else:
        rows = [json.loads(match) for match in re.findall(r"\{[^{}]*\}", text)]
    counts = [
        (int(r["n_prompt"]), int(r["n_gen"]), int(r.get("n_depth", 0)), int(r["avg_ns"]))
        for r in rows
    ]
    return [(p, g, d, (p + g) * 1e9 / avg_ns) for p, g, d, avg_ns in counts]


def check_cases(summary, path):
    cases = expected_cases(path)
    assert cases
    for prompt, generated, depth, rate in cases:
        name = "+".join(f"{kind}{n}" for kind, n in (("pp", prompt), ("tg", generated)) if n)
        name += f"@d{depth}" if depth else ""
        assert summary.phase(name)["tokens_per_s"] == approx(rate, rel=1e-5)
    assert sum(phase["tokens"] is not None for phase in summary["phases"]) == len(cases)


@pytest.mark.parametrize(
    "name",
    [f"llama-bench-b1275.{kind}" for kind in ("csv", "json", "sql")]
    + [f"llama-bench-b5163.{kind}" for kind in ("csv", "json", "jsonl", "sql")]
    + ["llama-bench-b6077-rocm.jsonl", "llama-bench-stderr-mixed.jsonl"]
    + ["b9222-local/llama-bench-oe-jsonl.stderr.txt"],
)
def test_captured_results(board, name):
    path = capture(f"engines/{name}")
    check_cases(board.measure("--engine", "llama-bench", "--", "cat", path), path)


def replay(home, progress_name, results):
    lines = capture(f"engines/b9222-local/{progress_name}").read_text().splitlines()
    recording = Recording(home).lines(*((0.1 * (i + 1), line) for i, line in enumerate(lines)))
    return recording.lines(
        *((9, line) for line in results.read_text().splitlines()), stream="stdout"
    ).report()


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "md", "sql"])
def test_captured_progress_with_each_format(home, kind):
    results = capture(f"engines/b9222-local/llama-bench.{kind}")
    summary = replay(home, "llama-bench.progress.txt", results)
    check_cases(summary, results)
    assert summary.phase("pp16+tg4@d32")["tokens"] == 40
    assert summary.phase("pp32")["spans"][1]["start_s"] == approx(0.4)
    assert ("inferred" in summary.codes) == ("json" not in kind)


def test_captured_failure(home):
    results = capture("engines/b9222-local/llama-bench-failed.truncated.json")
    summary = replay(home, "llama-bench-failed.progress.txt", results)
    check_cases(summary, results)
    assert summary.names == ["load", "warmup", "pp32", "other"]
