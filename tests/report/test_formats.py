"""Markdown, CSV, Perfetto and OpenMetrics, and users' text staying text in every format."""

import csv
import io
import json
import re
import unicodedata
import xml.etree.ElementTree as tree

import pytest
from pytest import approx
from support import gallery
from support.gallery import HOSTILE, MARKUP, PHASE, render
from support.markup import Page, text_of
from support.program import infermeter, report
from support.soaks import Soak, questions, throttling_soak
from support.synthetic import Recording, counter, gauge, microjoules, times

FOR_PEOPLE_AND_TOOLS = ["text", "html", "svg", "md", "csv", "openmetrics"]


def table(folder, **dialect):
    return list(csv.DictReader(io.StringIO(render(folder, "csv")), **dialect))


def events(folder, kind):
    return [e for e in json.loads(render(folder, "perfetto"))["traceEvents"] if e["ph"] == kind]


def metrics(folder):
    """Returns a function that finds the values of a metric with the given labels."""
    *lines, last = render(folder, "openmetrics").splitlines()
    assert last == "# EOF"
    samples = []
    for line in lines:
        if not line.startswith("#"):
            name, labels, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line).groups("")
            pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
            assert ",".join(map("=".join, pairs)) == labels
            samples.append((name, {key: json.loads(text) for key, text in pairs}, float(value)))
    return lambda name, **wanted: [
        value
        for own, labels, value in samples
        if own == f"infermeter_{name}" and wanted.items() <= labels.items()
    ]


@pytest.fixture
def benchmark(home):
    return gallery.benchmark(home).write()


@pytest.fixture
def hostile(home):
    return gallery.hostile(home).write()


def test_markdown(benchmark):
    text = render(benchmark, "md")
    assert "| phase | time | tokens | tokens/s | J/token | energy | watts |" in text
    assert "| decode | 12.0 s | 1200 | 100 | 2.25 | 2700 J ±0.0% | 225 |" in text
    assert re.search(r"^- \*\*Energy:\*\* 4020 J ± .* from package \+ gpu0", text, re.M)
    assert "```sh\ninfermeter run --label quant=q4 -- engine --model '.../a b.gguf'\n```" in text


def test_csv_has_the_figures_of_the_json(benchmark):
    summary, rows = report(benchmark), table(benchmark)
    assert [row["phase"] for row in rows] == [*summary.names, "total"]
    for row, figures in zip(rows, [*summary["phases"], summary["total"]]):
        for key, value in figures.items():
            if key not in ("start_s", "is_unresolved") and not isinstance(value, (str, list, dict)):
                assert row[key] == "" if value is None else float(row[key]) == approx(value), key
        assert float(row["rail_gpu0_j"]) == approx(figures["rails"]["gpu0"])
        assert (row["energy_scope"], row["label_quant"]) == ("package + gpu0", "q4")


def test_perfetto_has_phases_as_slices_and_channels_as_counters(benchmark):
    slices = {event["name"]: event for event in events(benchmark, "X")}
    assert list(slices) == ["total", "load", "prefill", "decode"]
    assert (slices["decode"]["ts"], slices["decode"]["dur"]) == (10e6, 12e6)
    assert slices["decode"]["args"]["energy_j"] == approx(2700)
    counters = {}
    for event in events(benchmark, "C"):
        counters.setdefault(event["name"], {})[round(event["ts"] / 1e6, 3)] = event["args"]["value"]
    assert counters["gpu0.clock_mhz"] == {0: 210, 6: 2800, 10: 2600, 22: 210, 24: 210}
    assert counters["gpu0.mean_power_w"][6] == approx(250) and "gpu0.energy_uj" not in counters


def test_perfetto_has_requests_as_slices(home):
    soak = Soak(home, questions(2)).ask(1, tokens=9, first_token_ns=0.25).ask(2, error="refused")
    slices = events(soak.finish().write(), "X")
    answered, failed = (event for event in slices if "set" in event["args"])
    assert (answered["name"], answered["ts"], answered["dur"]) == ("request", 2e6, 1e6)
    assert answered["args"] == {"set": "demo", "line": 1, "pass": 1, "tokens": 9, "ttft_ms": 250}
    assert (failed["name"], failed["args"]["error"]) == ("failed request", "refused")


def test_openmetrics(benchmark):
    find = metrics(benchmark)
    labels = {"scope": "package + gpu0", "label_quant": "q4", "program": "engine"}
    assert find("phase_joules_per_token", phase="decode", **labels) == approx([2.25])
    assert find("run_energy_joules", **labels) == approx([4020])
    assert find("phase_rail_energy_joules", phase="prefill", rail="gpu0") == approx([1000])
    assert find("run_start_time_seconds") == [1767323047]
    assert find("phase_tokens_per_second", phase="load") == []


def test_what_is_unknown_has_no_metric(home):
    text = render(Recording(home).write(), "openmetrics")
    assert "joules" not in text and "watts" not in text and "nan" not in text.lower()
    assert metrics(home)("run_warning", code="no_energy") == [1]


def test_a_soak_in_markdown_and_openmetrics(home):
    soak, find = throttling_soak(home).report()["soak"], metrics(home)
    text = render(home, "md")
    assert (
        soak["sustained"]["sentence"] in text
        and "| tricky | 20 | exact | 80.0 | 58 to 92 |" in text
    )
    assert find("soak_tokens_per_second") == approx([205, 151], 0.01)
    assert find("soak_latency_seconds", statistic="p95") == approx(
        [soak["latency_ms"]["p95"] / 1e3]
    )
    assert find("soak_accuracy_ratio", set="tricky", match="exact") == [0.8]
    assert find("phase_tokens_per_second", phase="requests", caveats="throttled")
    assert find("soak_ttft_seconds") == []


@pytest.mark.parametrize("kind", FOR_PEOPLE_AND_TOOLS)
def test_no_control_character_gets_through(hostile, kind):
    text = render(hostile, kind)
    assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}
    assert r"x1b\]0;owned" in text or "x1b]0;owned" in text


def test_the_summary_after_a_run_cannot_steer_the_terminal(board):
    mark = "@infermeter begin a\x07\x9b2J"
    done = board.run("--label", f"note={HOSTILE}", "--", "sh", "-c", f"echo '{mark}' >&2")
    assert r"a\x07\x9b2J" in done.stderr and not set(done.stderr) & set("\x1b\x07\x9b\u202e")


def test_text_stays_text_in_the_page_and_the_picture(hostile):
    page, picture = Page(render(hostile, "html")), tree.fromstring(render(hostile, "svg"))
    for root in (page.root, picture):
        assert MARKUP in text_of(root) and PHASE in text_of(root)
        assert not [e for e in root.iter() if e.tag.endswith("img") or "onerror" in e.attrib]
    assert len(list(page.root.iter("script"))) == 1 and page.rows(PHASE)


def test_text_stays_text_in_markdown(hostile):
    prose, command, after = re.split(r"^```.*\n", render(hostile, "md"), flags=re.M)
    active = re.sub(r"\\.|<!---->|\*\*", "\0", prose)
    assert not re.search(r"[<>`\[\]*&]|@\w|#\d", active) and "onerror" in active
    for block in re.findall(r"(?:^\|.*\n)+", active, re.M):
        assert len({row.count("|") for row in block.splitlines()}) == 1
    assert command.count("\n") == 1 and not after


@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula(hostile, delimiter):
    rows = csv.reader(io.StringIO(render(hostile, "csv")), delimiter=delimiter)
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_text_comes_back_from_csv_perfetto_and_openmetrics(hostile):
    rows = table(hostile)
    assert [row["phase"] for row in rows[:2]] == [PHASE, "'@SUM(A1)|x"]
    assert rows[0]["label_formula"] == "'=1+1" and None not in rows[0]
    assert PHASE in [event["name"] for event in events(hostile, "X")]
    assert metrics(hostile)("phase_tokens", phase=PHASE, label_formula="=1+1") == [10]


@pytest.mark.parametrize("kind", [*FOR_PEOPLE_AND_TOOLS, "perfetto"])
def test_a_recording_cut_before_the_command_started(home, kind):
    recording = Recording(home)
    recording.events.clear()
    del recording.run["files"]
    infermeter("report", recording.write(), "--format", kind, "-o", home / "out")
    text = (home / "out").read_text()
    assert "incomplete" in text and not re.search(r"\b(nan|inf)\b", text)


def test_a_gap_and_a_disagreement_mark_the_phases_that_they_touch(home):
    recording = Recording(home / "r", 0, 30).phase("a", 0, 10, 9).phase("b", 10, 20, 9)
    energy = microjoules([(0, 100), (20, 60)])
    recording.phase("c", 20, 30, 9).table(
        "gpu",
        times(31),
        [(counter("gpu0", "GPU"), energy), (gauge("gpu0"), lambda t: 100 if t < 20 else 75)],
    )
    recording.table(
        "cpu", times(31), [(gauge("cpu", "CPU"), lambda t: None if 13 < t < 15 else 20 + t % 0.2)]
    )
    rows = csv.DictReader(io.StringIO(render(recording.write(), "csv")))
    assert {row["phase"]: row["caveats"] for row in rows} == {
        "a": "",
        "b": "gap",
        "c": "disagree",
        "total": "gap",
    }
    text = render(recording.folder, "text")
    assert "[† gap]" in text and "†133" in text and "≠89.0" in text
