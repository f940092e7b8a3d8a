"""Reading a page or a picture back: its elements, its words and the readings in its lines."""

import html.parser
import re
import xml.etree.ElementTree as tree

from support.program import words

VOID = {"meta", "link", "img", "br"}


class Builder(html.parser.HTMLParser):
    """Stricter than a browser: every element must be closed, in order."""

    def __init__(self):
        super().__init__()
        self.builder = tree.TreeBuilder()

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        if tag in VOID:
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def text_of(element):
    return words("".join(element.itertext()))


def of_class(parent, name):
    return [element for element in parent.iter() if name in element.get("class", "").split()]


class Page:
    def __init__(self, source):
        parser = Builder()
        parser.feed(source)
        self.root = parser.builder.close()
        self.main = self.root.find(".//main")
        self.text = text_of(self.main)
        self.headings = [text_of(heading) for heading in self.main.iter("h2")]
        self.panels = {text_of(p.find("figcaption/b")): p for p in of_class(self.main, "panel")}

    def card(self, title):
        (card,) = (c for c in of_class(self.main, "card") if text_of(c.find("h3")) == title)
        return " ".join(filter(None, map(text_of, card[1:])))

    def rows(self, name):
        """The cells of every table's row of this name."""
        rows = [[text_of(cell) for cell in row] for row in self.main.iter("tr")]
        return [row[1:] for row in rows if row[0] == name]

    def seconds(self, x):
        timelines = self.main.find(".//*[@id='timelines']")
        from_s, to_s = float(timelines.get("data-from-s")), float(timelines.get("data-to-s"))
        width = float(of_class(timelines, "zoomed")[0].get("viewbox").split()[2])
        return from_s + x / width * (to_s - from_s)

    def line(self, panel, name):
        """Its unbroken stretches, each a list of (seconds from the start, value)."""
        names = [text_of(key) for key in of_class(self.panels[panel], "key")]
        (path,) = of_class(self.panels[panel].find("svg"), f"c{names.index(name)}")
        stretches = []
        for piece in path.get("d").split("M")[1:]:
            numbers, x, y = [float(n) for n in piece.replace("l", " ").split()], 0, 0
            stretches.append([])
            for dx, dy in zip(numbers[::2], numbers[1::2]):
                x, y = x + dx, y + dy
                stretches[-1].append((self.seconds(x), y * float(path.get("data-quantum"))))
        return stretches

    def values(self, panel, name):
        return [value for stretch in self.line(panel, name) for _, value in stretch]

    def boxes(self, path):
        """Where a shading begins and ends, and begins again, in seconds."""
        edges = re.findall(r"M(\S+) 0H([^V]+)V", path.get("d"))
        return [self.seconds(float(x)) for box in edges for x in box]
