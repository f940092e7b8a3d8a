"""The expressions that --phase and --tokens-from take, and what matching them costs the command."""

import random
import re

import pytest
from support.program import PYTHON
from support.synthetic import Recording


@pytest.mark.parametrize(
    ("pattern", "line", "count"),
    [
        (r".* ([0-9]+) tokens", "read 7 tokens, made 12 tokens", 12),
        (r"(\d+) tok(en)?s?$", "7 tokens then 31 toks", 31),
        (r"n=(1|12|123)", "n=123", 123),
        (r"\bn\s*=\s*([[:digit:],]{1,9})", "len = 5, n = 1,024", 1024),
        (r"^[^]0-9]*\[([\d]+)\]", "out [64] [2]", 64),
        (r"([0-9]+)=\1", "7=6 8=8", 8),
        (r"([0-9]+) tokens|none", "5 tokens", 5),
        (r"done) [0-9]+", "(done) 9", 9),
        (r"\<\w+: ([0-9]{2,})", "a: 1, größe: 22", 22),
    ],
)
@pytest.mark.parametrize("padding", [0, 300])
def test_expressions(home, pattern, line, count, padding):
    summary = Recording(home).lines((1, " " * padding + line)).report("--tokens-from", pattern)
    assert summary["total"]["tokens"] == count


def expression(rng, depth=0):
    def piece():
        if depth < 2 and rng.random() < 0.3:
            atom = f"({expression(rng, depth + 1)})"
        else:
            atom = rng.choice(["a", "b", "c", "ab", ".", "[ab]", "[^a]"])
        return atom + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}"])

    branches = rng.choice([1, 1, 2])
    return "|".join("".join(piece() for _ in range(rng.randint(1, 3))) for _ in range(branches))


@pytest.mark.parametrize("seed", range(30))
def test_the_same_lines_match_as_in_python(home, seed):
    rng = random.Random(seed)
    pattern = rng.choice(["", "^"]) + f"({expression(rng)})" + rng.choice(["", "$"])
    lines = ["".join(rng.choices("abc", k=rng.randint(1, 7))) for _ in range(200)]
    if "." not in pattern and "[^" not in pattern:  # these would cost Python hours
        lines[::2] = [line + "-" * 300 + line for line in lines[::2]]
    recording = Recording(home, exit_s=300)
    for second, line in enumerate(lines):
        recording.lines((second, line), (second + 0.5, "@infermeter end"))
    phases = recording.report("--phase", f"hit={pattern}")["phases"]
    hits = [span["start_s"] for p in phases if p["name"] == "hit" for span in p["spans"]]
    assert hits == [second for second, line in enumerate(lines) if re.search(pattern, line)]


def test_lines_that_cost_a_backtracking_matcher_hours(board):
    script = "for _ in range(5): print(' tokens' + ' 1' * 100_000)\nprint('x 12 tokens!')"
    summary = board.measure("--tokens-from", ".*.* ([0-9]+) tokens", "--", PYTHON, "-c", script)
    assert summary["total"]["tokens"] == 12


def test_a_count_at_the_end_of_a_long_line(home):
    line = "word 12 " * 8000 + ", made 5 tokens, then 6 tokens"
    summary = Recording(home).lines((1, line)).report("--tokens-from", "[^,]* ([0-9]+) tokens")
    assert summary["total"]["tokens"] == 5


def test_marks_and_patterns_keep_their_order_in_one_write(board):
    text = (
        r"@infermeter begin a\nmade 3 tokens\nNext\n\033[1mmade 4 tok\033[0mens\n@infermeter end\n"
    )
    options = "--phase", "b=^Next", "--tokens-from", "made ([0-9]+) tokens"
    summary = board.measure(*options, "--", "printf", text)
    assert (summary.phase("a")["tokens"], summary.phase("b")["tokens"]) == (3, 4)
    assert "@infermeter" not in board.done.stdout
