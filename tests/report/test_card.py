"""The answer of a bench: its screen, its card, its Markdown and the top of its page."""

import struct
import sys
import xml.etree.ElementTree as tree

import pytest
from support import cards, gallery
from support.gallery import render
from support.markup import Page, of_class, text_of
from support.program import infermeter, words

SVG = "{http://www.w3.org/2000/svg}"
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="librsvg is optional elsewhere")


def card_text(source):
    return " ".join(map(text_of, tree.fromstring(source).iter(f"{SVG}text")))


def answers(folder):
    """The words of each format. The first report writes the files."""
    screen = render(folder, "text")
    (top,) = of_class(Page((folder / "report.html").read_text()).main, "bench")
    return {
        "screen": words(screen),
        "card": card_text((folder / "card.svg").read_text()),
        "markdown": (folder / "card.md").read_text(),
        "page": words(" ".join(top.itertext())),
    }


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = cards.full(tmp_path_factory.mktemp("bench") / "r").write()
    infermeter("report", folder)
    return folder


def test_every_format_gives_the_same_answer(full):
    facts = ["Tiny-8B-Q4_K_M.gguf", "Q4_K_M, 4.69 GiB", "llama-server b1234", "16 slots"]
    facts += ["Simulated GPU · Simulated CPU", "4000 tokens/s", "100 tokens/s", "128 ms"]
    facts += ["2.00 J/token", "at 200 W (GPU only)", "from gpu0", "for decode", "at 0.3/kWh"]
    facts += ["900 MiB in RAM", "16 or more", "3.00 s from storage", "tg128@d32768 (it does not"]
    facts += ["450 GB/s of a possible 576", "Bound by memory bandwidth", "78%", "Use a smaller"]
    for name, text in answers(full).items():
        assert [fact for fact in facts if fact not in text] == [], name
        assert "secret" not in text


def test_the_screen_fits_a_terminal(full):
    lines = render(full, "text").split("\nWarning")[0].splitlines()
    assert len(lines) <= 21 and max(map(len, lines)) <= 80  # three more say where it was saved
    assert "300 for 4 (knee)" in words(" ".join(lines)) and "64.0 at 8192" in " ".join(lines)


def test_the_page_draws_both_curves_and_the_knee(full):
    page = Page((full / "report.html").read_text())
    assert page.headings[:2] == ["Decode by depth", "Decode by users"]

    depth, users = (of_class(curve, "plot") for curve in of_class(page.main, "curve"))
    tips = [text_of(dot) for dot in of_class(depth[0], "dot")]
    assert tips == ["tg128: 100", "tg128@d512: 96.0", "tg128@d2048: 88.0", "tg128@d8192: 64.0"]
    assert len(depth) == len(users) == 3 and of_class(depth[0], "marker") == []

    (knee,) = of_class(users[0], "marker")
    (dot,) = (dot for dot in of_class(users[0], "dot") if text_of(dot) == "tg128x4: 300")
    assert knee.find("circle").get("cx") == dot.get("cx")


def test_the_bars_are_as_high_as_the_speeds(full):
    bars = of_class(tree.parse(full / "card.svg").getroot(), "accent")
    heights = [float(bar.get("height")) for bar in bars if bar.tag == f"{SVG}rect"]
    shares = [speed / 100 for speed in (100, *cards.DEPTHS.values())]
    shares += [speed / 340 for speed in (100, *cards.USERS.values())]
    assert [height / heights[0] for height in heights] == pytest.approx(shares, abs=0.01)


def test_what_was_not_measured_says_so(tmp_path):
    for name, text in answers(cards.bare(tmp_path / "r").write()).items():
        assert text.count("not measured") == 3 and "pp512 (there was not enough time" in text, name
        assert "none at a readable" in text and "2.00 tokens/s" in text
        assert not {"J/token", "nan", "0", "Cost", "Memory"} & set(text.split())


def test_a_remote_server_is_not_given_this_machines_name(tmp_path):
    bench = cards.full(tmp_path / "r")
    bench.run["subject"] = {"kind": "unknown", "remote_through": "--url"}
    for name, text in answers(bench.write()).items():
        assert "Simulated" not in text and "2.00 J/token" not in text, name
        assert "ran on another machine" in text

    for name in ("html", "svg", "openmetrics"):
        assert "Simulated" not in infermeter("report", bench.folder, "--format", name).stdout, name


def test_marks_stay_and_text_stays_text(tmp_path):
    folder = cards.hostile(tmp_path / "r").write()
    found = answers(folder)
    for name, text in found.items():
        assert "!4000" in text.replace("! ", "!") and "通义千问-Модель" in text, name
        assert "\x1b" not in text

    assert "note=</text><img src=x" in found["card"] and "slowed down (marked !)" in found["card"]
    assert "<img" not in found["markdown"].replace("\\<", "")


@pytest.mark.native
@needs_linux
def test_report_gives_each_file_again(full, tmp_path):
    for kind, name in [("card", "card.svg"), ("md", "card.md"), ("png", "card.png")]:
        infermeter("report", full, "--format", kind, "-o", tmp_path / name)
        assert (tmp_path / name).read_bytes() == (full / name).read_bytes()

    png, svg = (full / "card.png").read_bytes(), tree.parse(full / "card.svg").getroot()
    assert png.startswith(b"\x89PNG") and len(png) > 50_000  # a blank one is much smaller
    assert struct.unpack(">II", png[16:24]) == (1760, 2 * int(svg.get("height")))


@pytest.mark.native
@needs_linux
def test_any_text_can_be_drawn(tmp_path):
    infermeter("report", cards.hostile(tmp_path / "r").write())
    assert (tmp_path / "r/card.png").stat().st_size > 50_000


@pytest.mark.native
@needs_linux
def test_without_librsvg_only_the_png_is_missing(tmp_path):
    (tmp_path / "librsvg-2.so.2").write_text("not a library")
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    folder = cards.bare(tmp_path / "r").write()
    (folder / "card.png").write_text("from an earlier analysis")

    infermeter("report", folder, env=env)
    assert {path.name for path in folder.glob("card.*")} == {"card.svg", "card.md"}
    refusal = infermeter("report", folder, "--format", "png", env=env, code=1)
    assert "sudo apt install librsvg2-2" in refusal.stderr and refusal.stdout == ""

    infermeter("report", folder)
    assert (folder / "card.png").exists()


def test_only_a_bench_has_a_card(tmp_path):
    folder = gallery.penguinburner(tmp_path / "r").write()
    for kind in ("card", "png"):
        refusal = infermeter("report", folder, "--format", kind, code=1)
        assert "only a bench has a card" in refusal.stderr
    assert list(folder.glob("card.*")) == []


def test_a_bench_without_a_result_has_no_card(tmp_path):
    folder = cards.Bench(tmp_path / "r").drop("failed").finish().write()
    screen = render(folder, "text")
    assert "the server failed at it" in screen and "Verdict" not in screen
    assert list(folder.glob("card.*")) == []
    assert "no card" in infermeter("report", folder, "--format", "card", code=1).stderr
