"""Engines' own benchmarks, and engines that give fewer results than they should."""

import json

import pytest
from pytest import approx
from support.synthetic import Recording, counter, microjoules, times

HEADING = "|    PP |     TG |    B |   N_KV |   T_PP s | S_PP t/s |   T_TG s | S_TG t/s |"


def recorded(home, *command):
    """10 W, but 100 W from second 3 to 4 and 40 W from 4 to 6."""
    load = microjoules([(0, 10), (3, 100), (4, 40), (6, 10)])
    return Recording(home, command=command).table("rapl", times(11), [(counter("cpu"), load)])


def speeds(summary):
    return {p["name"]: approx(p["tokens_per_s"]) for p in summary["phases"] if p["tokens_per_s"]}


def table_row(pp, tg, users, pp_s, tg_s, prompts):
    cells = (
        pp,
        tg,
        users,
        0,
        pp_s,
        prompts * pp / pp_s,
        tg_s,
        users * tg / tg_s if tg else "-nan",
        0,
        0,
    )
    return "| " + " | ".join(map(str, cells)) + " |"


def json_row(pp, tg, users, pp_s, tg_s, prompts):
    rate = users * tg / tg_s if tg else float("nan")
    fields = {
        "n_kv_max": 512,
        "is_pp_shared": int(prompts < users),
        "pp": pp,
        "tg": tg,
        "pl": users,
        "t_pp": pp_s,
        "speed_pp": prompts * pp / pp_s,
        "t_tg": tg_s,
        "speed_tg": rate,
    }
    return json.dumps(fields).replace("NaN", "-nan")


# The fuzzer starts from these.
SAMPLES = [
    f"is_pp_shared = 1\n{HEADING}\n{table_row(64, 4, 2, 0.01, 0.02, 1)}",
    json_row(64, 4, 2, 0.01, 0.02, 2),
    "perplexity: computing over 2 chunks, n_ctx=64\n[1]1.5,\nFinal estimate: PPL = 1.5",
    "Running warmup..\nTiming with prompt_tokens=2, generation_tokens=2, batch_size=1.\n"
    "Trial 1:  prompt_tps=200.000, generation_tps=100.000",
]


@pytest.mark.parametrize("row", [table_row, json_row])
@pytest.mark.parametrize(("prompts", "name"), [(4, "pp64x4"), (1, "pp64")], ids=["own", "shared"])
def test_batched_bench_gives_two_phases_a_row(home, row, prompts, name):
    summary = (
        recorded(home, "llama-batched-bench")
        .lines(
            (3, f"main: n_kv_max = 512, is_pp_shared = {int(prompts == 1)}, n_threads = 1"),
            (3, HEADING),
            (6, row(64, 16, 4, 1, 2, prompts)),
            (8, row(32, 0, 1, 2, 0, 1)),
            (8, "llama_perf_context_print: prompt eval time = 5000.00 ms / 352 tokens"),
        )
        .report()
    )
    assert speeds(summary) == {name: 64 * prompts, "tg16x4@d64": 32, "pp32": 16}
    assert summary.phase(name)["energy_j"] == approx(100, rel=1e-4)
    assert summary.phase("tg16x4@d64")["j_per_token"] == approx(80 / 64, rel=1e-4)
    assert summary.phase("load")["duration_s"] == approx(3)
    assert summary["total"]["tokens"] is None and "missing_cases" not in summary.codes


@pytest.mark.parametrize(
    ("last", "reason"), [("", "raise -c"), ("|   900 |  16 |  1 | 916 |  2.0 | 45", "cut short")]
)
def test_batched_bench_tells_of_cases_without_a_result(home, last, reason):
    recording = recorded(home, *"llama-batched-bench -npp 64,900 -ntg 16 -npl 1".split())
    summary = recording.lines((3, HEADING), (6, table_row(64, 16, 1, 1, 2, 1)), (8, last)).report()
    assert speeds(summary) == {"pp64": 64, "tg16@d64": 8}
    assert "1 of the benchmark's 2" in summary.message("missing_cases")
    assert reason in summary.message("missing_cases")


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("perplexity: calculating perplexity", "I Final estimate: PPL = 49.5692 +/- 17.48539"),
        ("perplexity_v2: computing", "[1]46.9184,[2]30.9197,"),
        ("kl_divergence: computing", "====== Perplexity statistics ======"),
    ],
)
def test_perplexity_is_a_prefill(home, start, end):
    summary = (
        recorded(home, "llama-perplexity")
        .lines((3, f"0.00.228.921 I {start} over 6 chunks, n_ctx=512, batch_size=2048, n_seq=4"))
        .lines((5, "perplexity: 2.00 seconds per pass - ETA 0.05 minutes"))
        .lines((6, end), stream="stdout")
        .report()
    )
    assert speeds(summary) == {"prefill": 1024} and summary["total"]["tokens"] is None
    assert summary.phase("prefill")["energy_j"] == approx(180, rel=1e-4)


def test_perplexity_lines_that_come_at_once_give_no_speed(home):
    summary = (
        recorded(home, "llama-perplexity")
        .lines(
            (9, "perplexity: calculating perplexity over 6 chunks, n_ctx=512, batch_size=2048"),
            (9, "perplexity: 2.00 seconds per pass - ETA 0.05 minutes"),
            (9.01, "Final estimate: PPL = 49.5692 +/- 17.48539"),
        )
        .report()
    )
    assert summary.names == ["other"] and "no_phase" in summary.codes


def mlx_benchmark(home, plan, at_s):
    trial = "prompt_tps=200.000, generation_tps=10.000, peak_memory=1.500"
    lines = "Running warmup..", f"Timing with {plan}.", f"Trial 1:  {trial}", f"Averages: {trial}"
    return recorded(home, "python3", "-m", "mlx_lm.benchmark").lines(*zip(at_s, lines)).report()


@pytest.mark.parametrize(
    ("plan", "decoded"),
    [
        ("prompt_tokens=200 and generation_tokens=20", 19),
        ("prompt_tokens=200, generation_tokens=20, batch_size=1", 19),
        ("prompt_tokens=100, generation_tokens=10, batch_size=2", 20),
    ],
)
def test_mlx_benchmarks_trials_become_phases(home, plan, decoded):
    summary = mlx_benchmark(home, plan, (1, 3, 6, 6))
    assert summary.names == ["load", "warmup", "prefill", "decode", "other"]
    assert speeds(summary) == {"prefill": 200, "decode": decoded / 2}
    assert summary.phase("decode")["j_per_token"] == approx(80 / decoded, rel=1e-4)
    assert summary["total"]["tokens"] == 40  # with the warm-up's


def test_mlx_benchmarks_buffered_lines_give_speed_alone(home):
    summary = mlx_benchmark(home, "prompt_tokens=200, generation_tokens=20, batch_size=1", [9] * 4)
    assert speeds(summary) == {"prefill": 200, "decode": 9.5}
    assert summary.phase("decode")["energy_j"] is None and "load" not in summary.names


CSV_HEADING = (
    "build_commit,cpu_info,n_threads,n_batch,"
    "n_prompt,n_gen,test_time,avg_ns,stddev_ns,avg_ts,stddev_ts"
)
CSV_ROW = '"abc","CPU","4","2048","64","0","2025-01-01T00:00:00Z","1000000000","0","64","0"'


@pytest.mark.parametrize("cells", range(2, 11))
def test_a_cut_row_of_llama_bench_gives_no_case(home, cells):
    cut = ",".join(CSV_ROW.split(",")[:cells])
    summary = recorded(home, "llama-bench").lines((1, CSV_HEADING), (6, CSV_ROW), (9, cut)).report()
    assert speeds(summary) == {"pp64": 64}
    assert "1 of the benchmark's 2" in summary.message("missing_cases")


def test_a_lost_result_does_not_give_its_case_the_next_one(home):
    result = {"build_commit": "abc", "n_prompt": 0, "n_gen": 8, "avg_ns": 2e9, "samples_ns": [2e9]}
    summary = (
        recorded(home, "llama-bench")
        .lines(
            (0, "llama-bench: benchmark 1/2: starting"),
            (1, "llama-bench: benchmark 1/2: prompt run 1/1"),
            (3, '{"build_commit": "abc", "cpu_in'),
            (3, "llama-bench: benchmark 2/2: starting"),
            (4, "llama-bench: benchmark 2/2: generation run 1/1"),
            (6, json.dumps(result)),
        )
        .report()
    )
    assert summary.phase("tg8")["energy_j"] == approx(80, rel=1e-4)
    assert "missing_cases" in summary.codes


def test_llama_benchs_delay_is_no_load(home):
    summary = (
        recorded(home, "llama-bench", "--delay", "3")
        .lines(
            (0, "llama-bench: benchmark 1/1: starting"),
            (4, "llama-bench: benchmark 1/1: warmup prompt run"),
        )
        .report()
    )
    assert summary.phase("load")["duration_s"] == approx(1)


@pytest.mark.parametrize(
    ("program", "line", "reason"),
    [
        ("llama-bench", CSV_HEADING, "cut short"),
        ("llama-completion", "hello", "--no-perf"),
        ("llama-parallel", "prompt eval time = 5000.00 ms / 352 tokens", "in batches"),
        ("ollama", "hello", "--verbose"),
        ("mlx_lm.generate", "hello", "--verbose"),
    ],
)
def test_a_known_engine_without_phases_gets_the_reason(home, program, line, reason):
    recording = recorded(home, program).lines((9, line))
    summary = recording.report()
    assert summary.names == ["other"] and reason in summary.message("no_phase")
    assert "no_phase" not in recording.report("--engine", "none").codes
