"""The pages, the picture and the Markdown in a real Chromium. `.ci/browser` sets it up."""

import os
import subprocess

import pytest
from fakes.ollama import Ollama
from pytest import approx
from support import cards, gallery
from support.board import rapl, workload
from support.comparisons import hostile_sweep, model_sweep, quant_sweep
from support.gallery import MARKUP, PHASE, render
from support.program import BUILD, TESTS, capture, infermeter
from support.soaks import throttling_soak
from support.watching import LAPTOP, chat, watching

CHROMIUM = os.environ.get("CHROMIUM")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium; .ci/browser runs these")
VIEWS = [(390, "dark"), (1400, "light")]
LAYOUT_FAULTS = (TESTS / "report/layout.js").read_text()


def no_sensors(folder):
    """The stand-in engine, with this machine's sensors hidden."""
    engine, weights = BUILD / "standin-engine", folder.with_name("standin.weights")
    subprocess.run([engine, "--create", weights, "64"], check=True)
    options = ["--sysroot", folder.parent, "--model", weights, "--evict"]
    infermeter("run", "-o", folder, *options, "--", engine, weights)


def rtx_5080(folder):
    infermeter("import", capture("penguinburner"), "-o", folder)


def written(make):
    return lambda folder: make(folder).write()


RECORDINGS = {
    "benchmark": written(gallery.benchmark),
    "curve": written(gallery.penguinburner),
    "day": written(gallery.day),
    "hostile": written(gallery.hostile),
    "soak": written(throttling_soak),
    "bench": written(cards.full),
    "no-sensors": no_sensors,
    "rtx-5080": rtx_5080,
}


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    """Makes each recording and each of its reports once."""
    root = tmp_path_factory.mktemp("reports")

    def path_of(name, kind="html"):
        if not (root / name).exists():
            RECORDINGS[name](root / name)
        path = root / f"{name}.{kind}"
        if not path.exists():
            path.write_text(render(root / name, kind))
        return path

    return path_of


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a file or a URL. The test fails if it logs, throws, alerts or loads anything else."""
    contexts, incidents = [], []

    def open_file(path, width=1400, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: incidents.append(str(what)))
        url = path if isinstance(path, str) else path.as_uri()
        page.on("request", lambda r: r.url == url or incidents.append(r.url))
        page.goto(url)
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert incidents == []


def check_and_shoot(page, name):
    page.screenshot(path=BUILD / f"screenshots/{name}.png", full_page=True)
    assert page.evaluate(LAYOUT_FAULTS) == []


@pytest.mark.parametrize(("width", "scheme"), VIEWS)
@pytest.mark.parametrize("name", RECORDINGS)
def test_nothing_overlaps(visit, report_of, name, width, scheme):
    check_and_shoot(visit(report_of(name), width, color_scheme=scheme), f"{name}-{width}")


@pytest.mark.parametrize("name", RECORDINGS)
def test_nothing_overlaps_in_the_picture(visit, report_of, name):
    page = visit(report_of(name, "svg"), 900)
    page.screenshot(path=BUILD / f"screenshots/{name}-picture.png")
    assert page.evaluate(LAYOUT_FAULTS) == []


@pytest.mark.parametrize("make", [cards.full, cards.bare, cards.hostile])
def test_nothing_overlaps_on_a_card(visit, tmp_path, make):
    infermeter("report", make(tmp_path / "r").write())
    page = visit(tmp_path / "r/card.svg", 900)
    page.screenshot(path=BUILD / f"screenshots/card-{make.__name__}.png")
    assert page.evaluate(LAYOUT_FAULTS) == []
    assert visit(tmp_path / "r/report.html", 390).evaluate(LAYOUT_FAULTS) == []


def test_a_sweeps_page(visit, board):
    board.add(rapl("intel-rapl:0", "package-0"))
    work = workload("prefill:60:0.1:100", "decode:{watts}:0.2:20")
    run = ["run", "--sysroot", board.root, "--idle", "0", "--label", f"note={MARKUP}", "--", *work]
    out = board.home / "sweep"
    infermeter("sweep", "-L", "watts", "20,30,40", "--rounds", "3", "-o", out, *run, env=board.env)
    infermeter("compare", out, "--format", "html", "-o", out / "page.html")
    for width, scheme in VIEWS:
        page = visit(out / "page.html", width, color_scheme=scheme)
        assert page.locator(".plot .dot").count() >= 9 and page.locator("img").count() == 0
        check_and_shoot(page, f"sweep-{width}")


def test_the_layout_check_finds_faults(visit, report_of):
    page = visit(report_of("benchmark"), 390)
    page.add_style_tag(content=".lead { margin-top: -24px; } footer { margin-left: 400px; }")
    page.add_style_tag(content="h2 { width: 20px; }")
    faults = " ".join(page.evaluate(LAYOUT_FAULTS))
    assert "engine overlaps Simulated GPU" in faults and "scrolls sideways" in faults
    assert "squeezed: Timeline" in faults


def read_tick(tick):
    box = tick.bounding_box()
    return float(tick.text_content().split()[0]), box["x"] + box["width"] / 2


class Timelines:
    """Finds times by the axis' labels and values by the legends, as a reader does."""

    def __init__(self, page):
        self.page = page
        page.locator(".panel").first.scroll_into_view_if_needed()

    def place(self, seconds):
        ticks = self.page.locator(".time").first.locator(".tick")
        (first_s, first_x), (last_s, last_x) = read_tick(ticks.first), read_tick(ticks.last)
        x = first_x + (seconds - first_s) * (last_x - first_x) / (last_s - first_s)
        return x, self.page.locator(".panel .strip").first.bounding_box()["y"] + 40

    def read(self, panel):
        return self.page.locator(".panel", has_text=panel).locator("output").all_text_contents()

    def drag(self, from_s, to_s):
        start, end = self.place(from_s), self.place(to_s)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def labels(self):
        return self.page.locator(".time").last.locator(".tick").all_text_contents()


@pytest.mark.parametrize("width", [390, 1400])
def test_the_cursor_shows_every_charts_values(visit, report_of, width):
    page = visit(report_of("benchmark"), width)
    timelines = Timelines(page)
    page.mouse.move(*timelines.place(6))
    assert timelines.read("Power") == ["30", "250"] and timelines.read("Clock") == ["2800"]
    assert float(timelines.read("Temperature")[0]) == approx(48, abs=0.2)
    assert page.locator("#readout").text_content().endswith("prefill")
    cursors = [cursor.bounding_box()["x"] for cursor in page.locator(".cursor").all()]
    assert cursors == approx([timelines.place(6)[0]] * 8, abs=2)
    page.mouse.move(*timelines.place(9))
    assert timelines.read("Power") == ["25", "200"] and timelines.read("Temperature") == ["–"]
    assert page.evaluate(LAYOUT_FAULTS) == []


@pytest.mark.parametrize("width", [390, 1400])
def test_dragging_zooms(visit, report_of, width):
    page = visit(report_of("benchmark"), width)
    timelines = Timelines(page)
    whole = timelines.labels()
    timelines.drag(3.5, 8.5)
    assert all(3.4 < float(label.split()[0]) < 8.6 for label in timelines.labels())
    for seconds, watts in [(3.9, ["20", "30"]), (4.1, ["30", "250"]), (8.1, ["25", "200"])]:
        page.mouse.move(*timelines.place(seconds))
        assert timelines.read("Power") == watts
    line = page.locator(".panel", has_text="Disk reads").locator(".trace").bounding_box()
    assert line["width"] == approx(timelines.place(20)[0] - timelines.place(0)[0], 0.03)
    assert page.evaluate(LAYOUT_FAULTS) == []
    page.get_by_role("button", name="Show all").click()
    assert timelines.labels() == whole


def test_a_tap_shows_values(visit, report_of):
    page = visit(report_of("benchmark"), 390, has_touch=True)
    timelines = Timelines(page)
    page.touchscreen.tap(*timelines.place(15))
    assert timelines.read("Power") == ["25", "200"]


def test_it_reads_the_same_without_scripts(visit, report_of):
    full, plain = (visit(report_of("soak"), java_script_enabled=on) for on in (True, False))
    added = set(full.inner_text("main").split("\n")) - set(plain.inner_text("main").split("\n"))
    assert added == {"Point for values, drag to zoom."}
    assert plain.locator(".panel .trace").first.bounding_box()["width"] > 900


def test_the_command_is_copied_as_one_line(visit, report_of):
    page = visit(report_of("benchmark"), 390)
    page.locator("pre").select_text()
    command = "infermeter run --label quant=q4 -- engine --model '.../a b.gguf'"
    assert page.evaluate("getSelection().toString()").strip() == command


def test_light_and_dark(visit, report_of):
    for scheme, is_light in [("light", True), ("dark", False)]:
        page = visit(report_of("benchmark"), color_scheme=scheme)
        colours = page.evaluate(
            """[getComputedStyle(document.body).backgroundColor,
                getComputedStyle(document.body).color,
                getComputedStyle(document.querySelector('.label')).fill]"""
        )
        are_light = [int(colour[4:].split(",")[0]) > 128 for colour in colours]
        assert are_light == [is_light, not is_light, not is_light]


def test_text_stays_text(visit, report_of):
    page = visit(report_of("hostile"))
    page.mouse.move(*Timelines(page).place(1))
    assert page.locator("#readout").text_content().endswith(PHASE)
    assert page.locator("img").count() == 0 and MARKUP in page.inner_text("main")


def test_text_stays_text_in_githubs_markdown(visit, report_of, tmp_path):
    import cmarkgfm

    source = report_of("hostile", "md").read_text() + "\n"
    keeps_raw_html = cmarkgfm.Options.CMARK_OPT_UNSAFE
    rendered = cmarkgfm.github_flavored_markdown_to_html(source, keeps_raw_html)
    (tmp_path / "md.html").write_text(f"<meta charset=utf-8>{rendered}")
    page = visit(tmp_path / "md.html")
    assert page.locator("img, a, em, del, script").count() == 0
    assert page.locator("table").count() == 4 and PHASE in page.locator("td").all_inner_texts()
    assert f"{MARKUP}|`` [a](b) @all #1" in page.locator("ul").last.inner_text()


SWEEPS = {
    "sweep": quant_sweep,
    "sweep-no-energy": lambda folder: quant_sweep(folder, rail=None),
    "sweep-eight-arms": lambda folder: quant_sweep(folder, ["1", "2", "4", "8"]),
    "sweep-hostile": hostile_sweep,
    "models": model_sweep,
}


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1400, "light")])
@pytest.mark.parametrize("name", SWEEPS)
def test_nothing_overlaps_in_a_comparison(visit, tmp_path, name, width, scheme):
    infermeter("compare", SWEEPS[name](tmp_path / "s"), "-f", "html", "-o", tmp_path / "s.html")
    page = visit(tmp_path / "s.html", width, color_scheme=scheme)
    page.locator("summary").click()
    check_and_shoot(page, f"{name}-{width}")
    assert page.locator(".plot .dot").count() > 0 and page.locator("img").count() == 0


def test_the_live_page_follows_its_watch(browser, visit, board, server):
    Ollama(server)
    server.pages["/api/ps"] = lambda: {"models": [{"name": "llama3.2:3b"}, {"name": MARKUP}]}
    with watching(board.home / "w", server.url, "--price", 0.3, board=board.add(LAPTOP)) as watch:
        url = f"http://localhost:{watch.port}/"
        pages = {width: visit(url, width, color_scheme=scheme) for width, scheme in VIEWS}
        pages[1400].evaluate("window.heading = document.querySelector('h2')")
        for _ in range(5):
            chat(watch)

        for width, page in pages.items():
            page.locator(".card:has(h3:text-is('Tokens')) b:text-is('10')").wait_for()
            assert "llama3.2:3b" in page.inner_text(".lead") and page.locator("img").count() == 0
            assert page.locator(".trace").count() >= 3 and page.is_hidden("#away")
            check_and_shoot(page, f"live-{width}")

        assert pages[1400].evaluate("window.heading.isConnected")
        for page in pages.values():
            page.close()
        last = browser.new_page()  # whose failed fetch is no incident
        last.goto(url)

    last.locator("#away").wait_for()
    last.close()
