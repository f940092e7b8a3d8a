"""What a comparison looks like, and users' text staying text in it."""

import csv
import io
import re
import shlex
import unicodedata
from xml.etree import ElementTree

import pytest
from pytest import approx
from support.comparisons import compare, engine_run, hostile_sweep, quant_sweep, repeats, sweep_of
from support.gallery import HOSTILE, MARKUP, PHASE
from support.markup import Page, of_class, text_of
from support.program import infermeter, words
from support.soaks import Soak, private_soak, questions

FORMATS = ["text", "json", "md", "csv", "html", "svg"]


def render(kind, *args):
    return infermeter("compare", *args, "--format", kind).stdout


@pytest.fixture
def pair(home):
    return repeats(home / "old", [49, 50, 51, 50]), repeats(
        home / "new", [74, 75, 76, 75], watts=90
    )


def test_text(pair):
    text = render("text", *pair, "--only", "decode")
    assert text.split("\n\n")[1].splitlines() == [
        "Speed in tokens per second",
        "phase        median  spread  ratio  95% interval",
        "decode  old    50.0   ±1.6%                       baseline",
        "        new    75.0   ±1.1%   1.50  1.43 to 1.57  50% faster",
    ]
    assert text.splitlines()[-4:] == [
        "new against old",
        "Better   50% faster in decode",
        "Worse    50% more J/token in decode",
        "Unclear  No clear difference in memory.",
    ]


def test_long_names_do_not_part_a_figure_from_its_verdict(home):
    lines = render("text", quant_sweep(home), "--only", "speed").splitlines()
    assert max(map(len, lines)) <= 80
    assert any(re.search(r"3\d\.\d .* 1\.6\d .* to .* 6\d% faster", line) for line in lines)


def test_joules_name_their_rails_and_a_command_its_options(home):
    def on_a_gpu(recording):
        recording.run["channels"][-1]["component"] = "GPU"
        recording.run["missing"] = [
            {"source": "rapl", "subject": "CPU energy", "reason": "none", "component": "CPU"}
        ]
        recording.run["settings"]["scope"] = ["gpu0"]

    sides = [repeats(home / f"{w}", [50, 50], on_a_gpu, rail="gpu0", watts=w) for w in (100, 200)]
    assert "Joules are for decode, GPU only" in words(render("text", *sides))
    text = words(render("text", *sides, "--only", "energy"))
    assert "Energy in joules per token, from gpu0 (GPU only)" in text
    assert "more J/token in prefill, decode, total (GPU only)" in text
    assert "Command infermeter run --scope gpu0 -- engine" in text


def test_markdown(pair):
    lines = render("md", *pair, "--only", "decode").splitlines()
    assert lines[:3] == ["### new against old", "", "- **Better:** 50% faster in decode"]
    assert "|  | new | 75.0 | ±1.1% | 1.50 | 1.43 to 1.57 | 50% faster |" in lines


def test_csv_has_the_figures_of_json(home):
    rows = list(csv.DictReader(io.StringIO(render("csv", quant_sweep(home)))))
    figures = compare(home)["figures"]
    assert len(rows) == len(figures) == 44
    for row, figure in zip(rows, figures):
        assert row["arm"] == f"quant={row['label_quant']} threads={row['label_threads']}"
        assert all(row[key] == figure[key] for key in ("arm", "phase", "metric", "verdict"))
        for key in "runs", "median", "min", "max", "stddev", "ratio", "ratio_low", "ratio_high":
            assert (float(row[key]) if row[key] else None) == approx(figure[key])


def read_off(plot, dot, axis):
    """The value at which a dot is drawn, by the axis's own labels."""
    ticks = [t for t in of_class(plot, axis) if re.fullmatch(r"[\d.]+", t.text)]
    (a, at_a), (b, at_b) = ((float(t.text), float(t.get(axis)[:-1])) for t in (ticks[0], ticks[-1]))
    return a + (b - a) * (float(dot.get(f"c{axis}")[:-1]) - at_a) / (at_b - at_a)


def test_the_page_plots_speed_against_energy(pair):
    page = Page(render("html", *pair))
    (plot,) = (p for p in of_class(page.main, "plot") if "decode" in text_of(p))
    *runs, median = of_class(plot, "c1")
    assert [read_off(plot, dot, "y") for dot in runs] == approx([74, 75, 76, 75], abs=0.05)
    assert (read_off(plot, median, "x"), read_off(plot, median, "y")) == approx((1.2, 75), rel=1e-3)
    assert page.root.find(".//script") is None


def test_the_page_plots_only_what_shares_an_axis(home, pair):
    other = repeats(home / "other", [60, 61], rail="psys")
    page = Page(render("html", pair[0], other))
    assert not any(of_class(plot, "c1") for plot in of_class(page.main, "plot"))
    bare = [repeats(home / name, [60, 61], rail=None) for name in "ab"]
    assert Page(render("html", *bare)).headings[0] == "Speed, run by run"
    assert not of_class(Page(render("html", bare[0])).main, "plot")


@pytest.mark.native
def test_a_sweeps_command_repeats_it(home):
    values = ["a,b", "c\\", "", "d\\,e f"]
    sweep_of(
        home / "s",
        {"v": values},
        1,
        lambda folder, _, v: engine_run(folder),
        "run echo {v}".split(),
    )
    facts = of_class(Page(render("html", home / "s", "--no-redact")).main, "facts")[0]
    command = facts.find("dd").text.removeprefix("infermeter ")
    infermeter(*shlex.split(command), cwd=home)
    assert [arm["values"]["v"] for arm in compare(home / "DIR")["arms"]] == values


@pytest.mark.parametrize("kind", FORMATS)
def test_users_text_stays_text(home, kind):
    text = render(kind, hostile_sweep(home))
    assert (
        not [c for c in text if unicodedata.category(c) in ("Cc", "Cf") and c != "\n"]
        or kind == "json"
    )
    if kind == "json":
        assert compare(home).figure(f"v={HOSTILE}", PHASE)["ratio"] == approx(1)
    elif kind == "html":
        page = Page(text)
        assert MARKUP in page.text and PHASE in page.text
        assert not {"script", "img"} & {element.tag for element in page.root.iter()}
    elif kind == "svg":
        assert not [
            e for e in ElementTree.fromstring(text).iter() if e.tag.endswith(("script", "img"))
        ]
    elif kind == "csv":
        rows = list(csv.reader(io.StringIO(text)))
        assert len({len(row) for row in rows}) == 1 and "'=1+1" in rows[1]
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@", "+"))]
    elif kind == "md":
        bare = re.sub(r"\\.|<!---->", "_", text)
        assert not re.search(r"[<`\[]|@all|#1", bare)
        for table in re.findall(r"(?:^\|.*\n)+", bare, re.MULTILINE):
            assert len({line.count("|") for line in table.splitlines()}) == 1
    else:
        assert "</script>" in words(text)


def private_sweep(folder):
    def make_run(folder, number, model, words):
        command = ["ssh", "secretbox", "engine", "-m", model, "-p", words]
        recording = engine_run(folder, 50 + number, command=command)
        recording.events[1]["code"] = int(number == 3)
        return recording

    lists = {"model": ["/home/secretuser/a.gguf"], "words": ["secretly", "a secret question"]}
    command = "run -- ssh secretbox engine -m {model} -p {words}".split()
    return sweep_of(folder, lists, 3, make_run, command)


@pytest.mark.parametrize("kind", FORMATS[:-1])  # these runs have nothing to draw
def test_redacting(home, kind):
    sweeps = private_sweep(home / "secretbox-old"), private_sweep(home / "new")
    assert "secret" in render(kind, *sweeps, "--no-redact")
    text = render(kind, *sweeps, "--redact")
    assert "secret" not in text and "a.gguf" in text


def test_redacting_soaks(home):
    private_soak(home / "a")
    Soak(home / "b", questions(2)).load(1).sustain(5, lambda t: 50).finish().write()
    assert "secret" in render("json", home)
    assert "secret" not in render("json", home, "--redact") + render("html", home, "--redact")


def test_redacting_moves_no_figure_and_merges_no_arms(home):
    whole, redacted = compare(private_sweep(home)), compare(home, "--redact")
    assert len(redacted.baselines) == 2
    assert [f | {"arm": ""} for f in redacted["figures"]] == [
        f | {"arm": ""} for f in whole["figures"]
    ]


@pytest.mark.native
@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "absent_XX.UTF-8"])
def test_tables_line_up_in_any_script(home, locale):
    widths = {"abcd": 4, "✅🚀": 4, "ที่นี่": 2, "解码": 4, "שָׁלוֹם": 4, "e\u0301": 1}
    sweep_of(home, {"v": list(widths)}, 1, lambda folder, _, v: engine_run(folder))
    text = infermeter("compare", home, "--only", "speed,decode", env={"LC_ALL": locale}).stdout
    for name, width in widths.items():
        assert f"v={name}{' ' * (8 - width)}50.0" in text
