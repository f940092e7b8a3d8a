"""The manual's links lead somewhere, and its names are those of the program."""

import re

import pytest
from support.program import TESTS, infermeter

ROOT = TESTS.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
# The changelog also names what no longer exists.
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]
SUBCOMMANDS = re.findall(r"^  (\w+)  ", infermeter("--help").stdout, re.MULTILINE)
OPTION = r"(?<![\w-])--[a-z][a-z-]*"

# Options of other programs that the manual's sentences name.
FOREIGN_OPTIONS = {"--collector", "--from", "--progress", "--query-gpu", "--verbose"}
FOREIGN_OPTIONS |= {"--enable-metrics", "--metrics", "--sleep-idle-seconds"}  # of servers


def options_of(subcommand):
    text = infermeter(subcommand, "--help").stdout
    return set(re.findall(r"^ {2}(?:-\w,| {3}) (--[\w-]+)", text, re.MULTILINE))


OPTIONS = {name: options_of(name) for name in SUBCOMMANDS}
ALL_OPTIONS = {"--help", "--version"}.union(*OPTIONS.values())


def prose(page):
    """The page without its blocks of code."""
    return re.sub(r"(?ms)^```.*?^```|^    .*?$", "", page.read_text())


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the project, as a path and an anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def commands(page):
    """Each example of infermeter, as its subcommand and the options before the measured command."""
    text = page.read_text().replace("\\\n", " ")
    for name, rest in re.findall(rf"infermeter ({'|'.join(SUBCOMMANDS)})\b([^\n`|]*)", text):
        own_words = re.sub(r"'[^']*'", "", rest).split(" -- ")[0]
        yield name, set(re.findall(OPTION, own_words))


each_page = pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


@each_page
def test_the_options_that_a_page_names_exist(page):
    for name, used in commands(page):
        allowed = OPTIONS[name] | {"--help"}
        if name == "sweep":
            allowed |= OPTIONS["run"] | OPTIONS["soak"] | OPTIONS["bench"]
        assert used - allowed == set(), name

    assert set(re.findall(OPTION, prose(page))) - ALL_OPTIONS - FOREIGN_OPTIONS == set()


def test_every_option_is_documented():
    named = {option for page in MANUAL for option in re.findall(OPTION, page.read_text())}
    assert all(OPTIONS.values())
    assert set().union(*OPTIONS.values()) - named == set()


def test_every_warning_is_documented():
    table = (ROOT / "src/recording/warning_table.h").read_text()
    codes = set(re.findall(r'X\(\w+,\s+"(\w+)"', table))
    reference = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    assert "no_energy" in codes
    assert codes - set(re.findall(r"`(\w+)`", reference)) == set()
