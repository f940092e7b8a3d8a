"""The tables of figures: every format follows them, and so does the manual."""

import csv
import io
import re

import pytest
from pytest import approx
from support import gallery
from support.gallery import render
from support.loads import Load
from support.markup import Page
from support.program import TESTS, infermeter, report
from support.soaks import throttling_soak
from support.synthetic import Recording, gauge, times

REFERENCE = TESTS.parent / "docs/reference"


def section(title):
    text = (REFERENCE / "figures.md").read_text()
    return re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", text, re.M | re.S)[1]


def defined_keys(text):
    """Those in the first column of its tables."""
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)\|", text, re.M))))


@pytest.fixture
def benchmark(home):
    return gallery.benchmark(home).write()


def test_the_manual_defines_the_figures_of_a_phase_and_no_others(benchmark):
    text = section("A phase, and the total")
    keys = set(report(benchmark)["total"]) - {"start_s"}
    assert keys <= set(re.findall(r"`(\w+)`", text))
    assert defined_keys(text) <= keys


def test_the_manual_names_every_key_of_a_summary_and_a_soak(home):
    summary = throttling_soak(home).report()
    pages = [path for path in REFERENCE.glob("*.md") if path.stem in ("figures", "load")]
    named = set(re.findall(r"\w+", " ".join(path.read_text() for path in pages)))
    assert {*summary, *summary["phases"][0], *summary["soak"]} <= named
    assert defined_keys(section("A soak")) <= set(summary["soak"])


def test_a_price_gives_the_cost_in_every_format(benchmark):
    """Decode takes 2.25 J a token, so a million tokens take 0.625 kWh."""
    price = ("--price", "0.4")
    summary = report(benchmark, *price)
    assert summary.phase("decode")["cost_per_million_tokens"] == approx(0.25)
    assert summary["total"]["cost_per_million_tokens"] == approx(3.35 / 3.6 * 0.4)
    assert summary.phase("load")["cost_per_million_tokens"] is None

    rows = list(csv.DictReader(io.StringIO(render(benchmark, "csv", *price))))
    assert float(rows[2]["cost_per_million_tokens"]) == approx(0.25)
    sample = r'^infermeter_phase_cost_per_million_tokens\{phase="decode",scope=.*\} (\S+)$'
    found = re.search(sample, render(benchmark, "openmetrics", *price), re.M)
    assert float(found[1]) == approx(0.25)

    assert re.search(r"^decode .* 0\.250$", render(benchmark, "text", *price), re.M)
    assert re.search(r"^\| decode .* 0\.250 \|$", render(benchmark, "md", *price), re.M)
    assert Page(render(benchmark, "html", *price)).rows("decode")[0][-1] == "0.250"


def test_costs_are_compared(home):
    for name, price in (("a", 0.4), ("b", 0.2)):
        recording = gallery.benchmark(home / name)
        recording.run["settings"]["price_per_kwh"] = price
        recording.run["start_utc"] = f"2026-01-02T03:04:{price * 100:.0f}.000000Z"
        recording.write()
    text = infermeter("compare", home / "a", home / "b", "--only", "cost").stdout
    assert re.search(r"^decode +a +0\.250 .*\n +b +0\.125 +0\.50", text, re.M)


def test_there_is_no_cost_without_a_price(benchmark):
    assert report(benchmark).phase("decode")["cost_per_million_tokens"] is None
    for kind in ("text", "md", "html", "openmetrics"):
        assert "cost" not in render(benchmark, kind)


def test_there_is_no_cost_without_joules_per_token(home):
    folder = Recording(home).phase("decode", 1, 9, 100).write()
    assert report(folder, "--price", "0.4").phase("decode")["cost_per_million_tokens"] is None
    assert "cost" not in render(folder, "text", "--price", "0.4")


def test_the_cost_carries_the_marks_of_the_energy(home):
    column = (gauge("cpu", "CPU"), lambda t: None if 4 < t < 5 else 90 + t % 0.2 / 100)
    recording = Recording(home).phase("decode", 0, 10, 250).table("cpu", times(11), [column])
    row = Page(render(recording.write(), "html", "--price", "1")).rows("decode")[0]
    assert row[3] == "†3.60" and row[-1] == "†1.00"


def test_a_load_has_its_own_figures_on_the_page_and_as_metrics(home):
    folder = Load(home, 20, concurrency=4).powered().write()
    soak, page = report(folder)["soak"], Page(render(folder, "html"))
    everyone = f"{soak['tokens_per_s']:.1f} tokens/s {soak['j_per_token']:.2f} J/token package"
    assert page.card("All users") == everyone
    assert page.card("Each user") == f"{soak['user_tokens_per_s']:.1f} tokens/s"

    metrics = dict(
        re.findall(r"^infermeter_soak_(\S+) (\S+)$", render(folder, "openmetrics"), re.M)
    )
    assert float(metrics["output_tokens_per_second"]) == approx(soak["tokens_per_s"])
    assert float(metrics["longest_pause_seconds"]) == approx(soak["longest_pause_ms"] / 1e3)
