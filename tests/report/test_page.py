"""report.html and the picture, read back without a browser. test_browser.py opens them in one."""

import shlex
import xml.etree.ElementTree as tree

import pytest
from pytest import approx
from support import gallery
from support.board import rapl, workload
from support.gallery import reading, render
from support.markup import Page, of_class, text_of
from support.program import capture, infermeter, report, run_json
from support.soaks import TEMPERATURE, Soak, questions, throttling_soak
from support.synthetic import Recording, counter, gauge, microjoules, times


def page_of(recording):
    return Page(render(recording.write(), "html"))


@pytest.fixture
def page(home):
    return page_of(gallery.benchmark(home))


def test_a_run_leaves_the_page_that_report_makes_again(board):
    board.add(rapl("intel-rapl:0", "package-0")).run("--", *workload("decode:40:0.3:30"))
    saved = board.out / "report.html"
    source = saved.read_text()
    assert "J/token" in Page(source).card("decode")
    saved.unlink()
    assert render(board.out, "html") == source == saved.read_text()


def test_other_analysis_options_leave_the_saved_page_alone(home):
    usual = render(gallery.benchmark(home).write(), "html")
    assert render(home, "html", "--scope", "gpu0") != usual == (home / "report.html").read_text()


def test_the_headline_names_scope_and_error(page):
    assert page.card("decode") == "100 tokens/s 2.25 J/token ±0.0% package + gpu0"
    assert page.card("Energy").startswith("4020 J ± ")
    assert page.card("Energy").endswith("package + gpu0 201 W on average, 15.0 W idle")


def test_doubts_stand_by_the_figure_and_above_the_charts(home):
    recording = Recording(home).phase("prefill", 4, 4.2, 100)
    recording.events[1]["code"] = 3
    column = (gauge("gpu0", update_s=0.5), lambda t: 100 + int(t * 2))
    page = page_of(recording.table("nvml", times(11), [column]))
    assert "?" in page.card("prefill")
    assert page.card("prefill").endswith("% gpu0 (GPU only) unresolved")
    for warning in ("exited with 3", "partial_scope", "? unresolved prefill"):
        assert page.text.index("Energy") < page.text.index(warning) < page.text.index("Timeline")


def test_the_lines_hold_the_readings(page):
    assert list(page.panels) == [
        "Power, W",
        "Clock, MHz",
        "Temperature, °C",
        "Utilisation, %",
        "Memory, GiB",
        "Disk reads, MiB/s",
    ]
    (gpu,) = page.line("Power, W", "gpu0")
    assert [t for t, watts in gpu if watts == approx(250)] == approx([4, 8], abs=1e-3)
    assert max(page.values("Power, W", "package")) == approx(30)
    assert max(page.values("Memory, GiB", "model in page cache")) == approx(4000 / 1024, 1e-3)
    assert max(page.values("Disk reads, MiB/s", "command")) == approx(1000)


def test_phases_are_shaded_and_limits_marked(page):
    bands = {band.get("data-name"): page.boxes(band) for band in of_class(page.main, "band")}
    assert bands["prefill"] == approx([4, 8], abs=1e-3) and list(bands)[::2] == ["load", "decode"]
    (limit,) = of_class(page.main, "limit")
    assert page.boxes(limit) == approx([5, 7], abs=0.06)
    assert "Limit gpu0: power cap for 2.00 s" in page.text and "Throttled" not in page.text


@pytest.mark.parametrize("kind", ["failed reads", "no rows"])
def test_a_gap_is_a_gap(home, kind):
    at = [t for t in times(10) if kind == "failed reads" or not 4 < t < 6]
    column = (TEMPERATURE, lambda t: None if 4 < t < 6 else 40 + t)
    before, after = page_of(Recording(home).table("t", at, [column])).line("Temperature, °C", "cpu")
    assert (before[-1][0], after[0][0]) == approx((4, 6), abs=1e-3)


def test_a_spike_that_the_figures_leave_out_is_not_drawn(home):
    steady = microjoules([(0, 20)])
    column = (counter("package"), lambda t: steady(t) + (5 * 10**9 if t >= 5 else 0))
    page = page_of(Recording(home).table("rapl", times(10), [column]))
    assert "spike" in page.text and len(page.line("Power, W", "package")) == 2
    assert max(page.values("Power, W", "package")) == approx(20)


def test_what_was_not_measured_leaves_no_chart(home):
    columns = [(TEMPERATURE, lambda t: None), (reading("fan.speed_rpm"), lambda t: 0)]
    page = page_of(Recording(home).table("hwmon", times(10), columns))
    assert not page.panels and page.headings == ["Timeline", "Phases", "To repeat it"]
    assert page.card("Energy") == "not measured" and "watts" not in page.text
    assert [band.get("data-name") for band in of_class(page.main, "band")] == ["whole command"]


def test_many_cores_are_one_line(home):
    cores = [(reading(f"cpu{n}.clock_mhz", "CPU"), lambda t, n=n: 1000 + n) for n in range(16)]
    page = page_of(Recording(home).table("cpufreq", times(10), cores))
    assert set(page.values("Clock, MHz", "highest of cpu0 to cpu15")) == {1015}


def test_the_tables_and_the_joules(page):
    figures, ranges = page.rows("decode")
    assert figures[:5] == ["12.0 s", "1200", "100", "2.25", "2700 J"]
    assert ranges[1:3] == ["2600", "2600"] and ranges[3:] == ["25.0"] * 3 + ["200"] * 3
    tips = [title.text for title in of_class(page.main, "bars")[0].iter("title")]
    assert tips[2:] == ["package: 120 J", "gpu0: 1000 J", "package: 300 J", "gpu0: 2400 J"]


def test_the_time_at_each_point_of_the_curve(home):
    page = page_of(gallery.penguinburner(home))
    assert page.rows("900 mV") == [["2800 MHz", "8.00 s", "80.0%"]]
    long, short = (float(dot.get("r")) for dot in of_class(page.main, "dot"))
    assert (long / short) ** 2 == approx(4)
    assert len(of_class(of_class(page.main, "plot")[0], "trace")) == 3


def test_the_imported_rtx_5080_run(home):
    infermeter("import", capture("penguinburner"), "-o", home / "r")
    page = Page((home / "r/report.html").read_text())
    assert "RTX 5080" in page.text and "Voltage and frequency" in page.headings
    assert "unresolved" in page.card("pp2048@d4096") and "1.46 J/token" in page.card("tg256")


def test_the_command_on_the_page_repeats_the_run(board):
    options = ["-i", "50ms", "--env", "OMP_NUM_THREADS=2", "--label", "it's=a b", "--tokens", "5"]
    board.run(*options, "--", "printf", "%s", "a 'b' $HOME")
    first = run_json(board.out)
    command = "".join(Page(render(board.out, "html", "--no-redact")).main.find("pre").itertext())
    assert shlex.split(command)[:2] == ["infermeter", "run"]
    board.run(*shlex.split(command)[2:])
    for key in ("command", "labels", "environment", "settings"):
        assert run_json(board.out)[key] == first[key]


def test_a_throttling_soak(home):
    page = page_of(throttling_soak(home))
    assert page.text.index(report(home)["soak"]["sustained"]["sentence"]) < page.text.index(
        "Energy"
    )
    assert page.card("Sustained, whole requests").startswith("151 tokens/s -26% from 20")
    (speed,) = page.line("Speed, tokens/s", "answers, from request to last token")
    assert all(rate == approx(205, 0.05) for t, rate in speed if t < 190)
    assert all(rate == approx(151, 0.05) for t, rate in speed if t > 197)
    assert page.boxes(of_class(page.main, "limit")[0]) == approx([193, 604], abs=1.5)
    assert "! Throttled soc: soft temperature limit" in page.text
    assert 500 < len(of_class(page.main, "dot")) < 700
    assert "tricky exact80.0%of 20" in text_of(of_class(page.main, "bars")[0])


def test_failures_and_restarts_are_gaps_in_the_speed(home):
    soak = Soak(home, questions(5)).sustain(10, lambda t: 100).ask(4, error="timed out").load(2)
    page = page_of(soak.sustain(10, lambda t: 100).finish())
    before, after = page.line("Speed, tokens/s", "answers, from request to last token")
    assert (before[-1][0], after[0][0]) == approx((10, 16), abs=1e-3)
    assert {round(rate) for _, rate in before + after} == {100}
    assert not of_class(page.main, "plot") and "Accuracy" not in page.text


def test_a_soak_without_an_answer(home):
    page = page_of(Soak(home, questions(5)).load(1).ask(1, error="HTTP 503").finish())
    assert not page.panels and "there is no speed" in page.text and "1 x HTTP 503" in page.text


@pytest.mark.slow
def test_a_day_stays_small_and_keeps_its_peak_and_its_gap(home):
    source = render(gallery.day(home).write(), "html")
    assert len(source.encode()) < 2_000_000
    page = Page(source)
    before, after = page.line("Temperature, °C", "cpu")
    assert (before[-1][0], after[0][0]) == approx((35998, 39598), abs=1)
    assert max(after, key=lambda point: point[1]) == approx((49998, 97), abs=0.2)


def test_the_picture_stands_alone(home):
    picture = tree.fromstring(render(gallery.benchmark(home).write(), "svg"))
    assert picture.tag == "{http://www.w3.org/2000/svg}svg"
    assert not [element for element in picture.iter() if element.tag.endswith("script")]
    assert len(of_class(picture, "trace")) == 8
    for said in ("decode: 100 tokens/s, 2.25 J/token", "that of package + gpu0", "Simulated GPU"):
        assert said in text_of(picture)
