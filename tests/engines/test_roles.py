"""A phase's role is data, and its name means nothing unless the manual says so."""

import csv

import pytest
from pytest import approx
from support.program import infermeter
from support.synthetic import Recording


def roles(summary):
    return {phase["name"]: phase["role"] for phase in summary["phases"]}


@pytest.mark.parametrize(
    "name", ["workload", "download", "happy", "ppl", "swarm", "total", "other"]
)
def test_a_phase_of_any_name_keeps_its_figures(home, name):
    summary = Recording(home).phase(name, 1, 3, 40).report()
    phase = summary.phase(name)
    assert (phase["role"], phase["duration_s"], phase["tokens_per_s"]) == ("custom", 2, 20)
    assert summary["total"]["tokens"] == 40
    assert len(set(summary.names)) == 2
    assert sum(p["duration_s"] for p in summary["phases"]) == approx(summary["total"]["duration_s"])


def test_the_documented_names_have_their_roles(home):
    recording = Recording(home).phase("load", 1, 2).phase("warmup", 2, 3, 5)
    summary = (
        recording.phase("prefill", 3, 4, 512).phase("other", 4, 5).phase("decode", 5, 6, 7).report()
    )
    assert roles(summary) == {
        "load": "load",
        "warmup": "warmup",
        "prefill": "input",
        "decode": "output",
        "other": "other",
    }
    assert summary["total"]["tokens"] == 7


@pytest.mark.parametrize(
    ("first", "tokens"), [("prompt", 7), ("pp512", 7), ("read_prompt", 7), ("workload", None)]
)
def test_of_two_counts_without_roles_a_prompts_is_passed_over(home, first, tokens):
    summary = Recording(home).phase(first, 1, 2, 512).phase("answer", 2, 3, 7).report()
    assert summary["total"]["tokens"] == tokens


def test_a_mark_states_its_role(home):
    summary = (
        Recording(home)
        .lines(
            (1, "@infermeter begin read role=input tokens=512"),
            (2, "@infermeter begin think role=output tokens=30"),
            (3, "@infermeter begin answer"),
            (4, "@infermeter end role=output tokens=12"),
            (5, "@infermeter begin chat role=assistant"),
        )
        .report()
    )
    assert roles(summary) == {
        "read": "input",
        "think": "output",
        "answer": "output",
        "chat": "custom",
        "other": "other",
    }
    assert summary["total"]["tokens"] == 42
    assert "role=assistant" in summary.message("bad_mark")


def test_a_phase_called_total_is_told_from_the_total(home):
    recording = (
        Recording(home)
        .phase("total", 1, 3, 40)
        .lines((4, "@infermeter begin total"), (5, "@infermeter end"))
    )
    assert recording.report().subjects("inferred") == ["phase=total"]
    rows = csv.DictReader(infermeter("report", recording.write(), "-f", "csv").stdout.splitlines())
    assert [(row["phase"], float(row["duration_s"])) for row in rows] == [
        ("phase=total", 3),
        ("other", 7),
        ("total", 10),
    ]
