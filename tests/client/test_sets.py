"""Eval sets, as people save them and as they go wrong."""

import csv
import gzip
import io
import json

import pytest
from fakes.server import DONE, event, usage
from support.program import events, infermeter, report
from support.soaks import worker, write_set

ROWS = [
    {"text": 'Say "hi", then; stop', "target": "say hi", "action": "say"},
    {"text": "Zwei Zeilen:\nüber | 日本語", "target": "42", "action": "42"},
    {"text": "=1+1 #not a comment", "target": None, "action": "add"},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(header=("text", "target", "action"), **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n", **dialect})
    writer.writerows([header, *(row.values() for row in ROWS)])
    return out.getvalue()


def prompts_in(board, name, content, *options):
    (board.home / name).write_bytes(content.encode())
    board.soak("--data", board.home / name, *options, *worker())
    prompts = sorted(events(board.out, "prompt"), key=lambda prompt: prompt["line"])
    return [{key: prompt[key] for key in ROWS[0]} for prompt in prompts]


SAVED = {
    "clean.jsonl": LINES,
    "windows.JSONL": "\ufeff" + LINES.replace("\n", "\r\n") + "\r\n",
    "spaced.ndjson": "\n  " + LINES.replace("\n", " \n\n").rstrip(),
    "joined.jsonl": LINES.replace("\n", "\n\ufeff", 1),
    "list.json": json.dumps(ROWS, indent=2),
    "numbers.jsonl": LINES.replace('"42"', "42.0", 1).replace('"42"', "42"),
    "other keys.txt": "".join(json.dumps({"id": [1], **row}) + "\n" for row in ROWS),
    "clean.csv": table(),
    "excel.csv": "\ufeff" + table().replace("\n", "\r\n") + ",,\r\n",
    "old mac.csv": table().replace("\n", "\r"),
    "german.csv": "sep=;\n" + table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "quoted.csv": table(quoting=csv.QUOTE_ALL),
    "titled.csv": "My text, and its answers\ntext,,\n\n" + table((" Text", "TARGET ", "Action")),
    "padded.csv": table(lineterminator=",,\n"),
    "fenced.csv": "Here you are:\n```csv\n" + table() + "```\nAnything else?\n",
    "fenced.jsonl": "```json\n" + LINES + "```\n",
    "wrapped.json": json.dumps({"tags": ["a"], "by": [{"name": "me"}], "rows": ROWS}, indent=1),
    "joined.csv": table() + "text,target,action\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(board, name):
    assert prompts_in(board, name, SAVED[name]) == ROWS


def test_other_field_names(board):
    options = "--text-field q --target-field a --action-field verb".split()
    assert prompts_in(board, "s.csv", table(("q", "a", "verb")), *options) == ROWS


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def chat(*turns, keys=("role", "content")):
    return [dict(zip(keys, turn)) for turn in turns]


CHOICES = "Red?\nA. sky\nB. blood\nC. grass\nD. coal\n"
CHOICES += "Answer with the label of the right choice, and nothing else."
OPTIONS = ["sky", "blood", "grass", "coal"]
# Rows of our own in each set's shape: the file, its fields, and each prompt with its target.
KNOWN = {
    "gsm8k.jsonl": (
        jsonl({"question": "2 + 3?", "answer": "2 + 3 = <<2+3=5>>5\n#### 5"}),
        "question answer",
        [("2 + 3?", "5")],
    ),
    "mmlu.csv": ("Red?,sky,blood,grass,coal,B\n", "1 6", [(CHOICES, "B")]),
    "mmlu with header.csv": (
        "Question,A,B,C,D,Answer\nRed?,sky,blood,grass,coal,B\n",
        "question answer",
        [(CHOICES, "B")],
    ),
    "mmlu.jsonl": (
        jsonl({"question": "Red?", "choices": OPTIONS, "answer": 1}),
        "question answer",
        [(CHOICES, "B")],
    ),
    "arc.jsonl": (
        jsonl({"q": {"stem": "Red?"}, "choices": {"text": OPTIONS, "label": [*"ABCD"]}, "a": "B"}),
        "q.stem a",
        [(CHOICES, "B")],
    ),
    "choices shown.jsonl": (
        jsonl({"text": "A) x B) y", "choices": ["x", "y"], "target": "B"}),
        "text target",
        [("A) x B) y", "B")],
    ),
    "bbh.json": (
        json.dumps({"canary": "x", "examples": [{"input": "not True is", "target": "False"}]}),
        "input target",
        [("not True is", "False")],
    ),
    "mt-bench.jsonl": (
        jsonl(
            {"turns": ["1 + 1?", "Twice that?"], "reference": ["2", "4"]},
            {"turns": ["Sing.", "How many lines?"], "reference": ["", "4"]},
            {"turns": ["Think.", "Of what?"], "reference": "tea"},
        ),
        "turns reference",
        [("1 + 1?", "2"), ("Sing.", None), ("Think.", None)],
    ),
    "humaneval.jsonl": (
        jsonl({"task_id": "x/0", "prompt": "def f():\n", "test": "assert f()"}),
        "prompt",
        [("def f():\n", None)],
    ),
    "mgsm.tsv": (
        '"Hi," said Al; how many words?\t1\nBo has 2, Cy "3". Sum?\t5\n',
        "1 2",
        [('"Hi," said Al; how many words?', "1"), ('Bo has 2, Cy "3". Sum?', "5")],
    ),
    "numbered header.csv": ("id,question,answer\n1,Hot?,yes\n", "2 3", [("Hot?", "yes")]),
    "alpaca.json": (
        json.dumps(
            [{"instruction": "Negate.", "input": i, "output": "no"} for i in ("yes", "")], indent=1
        ),
        "instruction output",
        [("Negate.\n\nyes", "no"), ("Negate.", "no")],
    ),
    "sharegpt.jsonl": (
        jsonl(
            {"conversations": chat(("gpt", "Hi"), ("human", "Why?"), keys=("from", "value"))},
            {"conversations": []},
        ),
        "conversations",
        [("Why?", None)],
    ),
    "messages.jsonl": (
        jsonl(
            {"input": chat(("system", "Be brief."), ("user", [{"text": "Hot?"}])), "ideal": "yes"},
            {"input": chat(("user", "1?"), ("assistant", "1"), ("user", "2?")), "ideal": "2"},
        ),
        "input ideal",
        [("Be brief.\n\nHot?", "yes"), ("1?", None)],
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_well_known_sets(board, name):
    content, fields, expected = KNOWN[name]
    options = [f"--{kind}-field={field}" for kind, field in zip(("text", "target"), fields.split())]
    prompts = prompts_in(board, name, content, *options)
    assert [(prompt["text"], prompt["target"]) for prompt in prompts] == expected
    assert name != "mt-bench.jsonl" or "several turns is not scored" in board.done.stderr


def test_a_folder_of_packed_sets_says_so(board):
    (board.home / "sets").mkdir()
    (board.home / "sets/README.md").write_text("About")
    (board.home / "sets/s.jsonl.gz").write_bytes(gzip.compress(LINES.encode()))
    board.soak("--data", board.home / "sets", *worker(), code=1)
    assert "compressed with gzip" in board.done.stderr


def test_one_column_keeps_its_commas_and_quotes(board):
    prompts = prompts_in(board, "s.csv", 'text\nHello, you; all\nSay "hi"\n"a, b"\n')
    assert [prompt["text"] for prompt in prompts] == ["Hello, you; all", 'Say "hi"', "a, b"]


@pytest.mark.parametrize(
    "name, content, message",
    [
        (
            "s.jsonl",
            b'{"text": "a"}\n\n{"text": "b\n{"text": "c"}',
            "s.jsonl:3: the row is not JSON",
        ),
        (
            "s.jsonl",
            b'{"text": "a"}\n{"text": "b"\n{"text": "c"}',
            "s.jsonl:2: the row is not JSON",
        ),
        (
            "s.jsonl",
            b'{"text": "a"}\n{"prompt": "b"}',
            "s.jsonl:2: the row has no 'text' (it has: prompt)",
        ),
        ("s.jsonl", b'{"text": " "}', "s.jsonl:1: 'text' is empty"),
        ("s.jsonl", b'{"text": "a", "text": "b"}', "duplicate"),
        ("s.jsonl", b'{"text": "a", "target": ["b"]}', "'target' must be a text or a number"),
        ("s.jsonl", b'["a", "b"]', "s.jsonl:1: the row is not JSON"),
        ("s.json", b'[{"text": "a"},\n', "s.json:2: the file ends before its list does"),
        ("s.jsonl", b"\n", "has no rows"),
        ("s.csv", b"text,target\n", "has no rows"),
        (
            "s.csv",
            b"prompt,answer\na,b\n",
            "no header has a column 'text' (the first row has: 'prompt', 'answer')",
        ),
        (
            "s.json",
            b'{"canary": "", "examples": [\n{"input": "a"}]}',
            "s.json:2: the row has no 'text' (it has: input)",
        ),
        ("s.json", b'{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "keys (train, test)"),
        ("s.json", b'{"chat": [{"from": "human", "value": "a"}]}', "(it has: chat)"),
        ("s.jsonl", b'{"text": {"stem": "a"}}', "not an object (it has: stem)"),
        ("s.jsonl", b'{"text": "a", "choices": ["x", "y"], "target": 2}', "counted from 0"),
        ("s.csv", b"text,target\na,b\n```\n", "s.csv:3: this Markdown fence"),
        ("s.jsonl.gz", gzip.compress(b'{"text": "a"}', mtime=0), "compressed with gzip"),
        ("s.parquet", b"PAR1\x15\x04", "a Parquet file"),
        ("s.csv", b"text,text\na,b\n", "s.csv:1: the header names one field twice"),
        ("s.csv", b'text,target\n"a\nb",c\nd,e,f\n', "s.csv:4: expected 2 cells, and found 3"),
        ("s.csv", b"text,target\na\n", "s.csv:2: expected 2 cells, and found 1"),
        ("s.csv", b"text,target\n,b\n", "s.csv:2: 'text' is empty"),
        ("s.csv", b'text,target\n"a,b\nc,d\n"e",f\n', "s.csv:2: a quote opens a cell"),
        ("s.csv", b"text\r\na\r\ncaf\xe9\r\n", "s.csv:3: this is not UTF-8"),
        ("s.csv", "text\na\n".encode("utf-16"), "s.csv:1: this is not UTF-8 text but UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named_before_anything_starts(board, name, content, message):
    (board.home / name).write_bytes(content)
    started = board.home / "started"
    assert board.soak("--data", board.home / name, "--", "touch", started, code=1) is None
    assert message in board.done.stderr and not started.exists()


def test_a_folder_is_a_set_a_file(board):
    folder = board.home / "sets"
    write_set(folder / "b.v2.jsonl", ["x", "y"])
    write_set(folder / "more/a.jsonl", ["z"])
    for name in "._b.jsonl", "~$a.csv", "README.md":
        (folder / name).write_bytes(b"\0")
    accuracy = board.soak("--data", folder, *worker())["soak"]["accuracy"]
    assert {name: score["n"] for name, score in accuracy.items()} == {"a": 1, "b.v2": 2}
    assert "README.md is left out" in board.done.stderr
    board.soak("--data", folder, "--target-field", "answer", *worker(), code=1)
    assert "--target-field: no row has 'answer' (the first has: text, target)" in board.done.stderr
    write_set(folder / "a.json", ["z"])
    board.soak("--data", folder, *worker(), code=1)
    assert "would both be the set 'a'" in board.done.stderr


def test_scores_follow_the_scripts_definitions(board):
    rows = [
        {"text": "set a", "target": "set a", "action": "set"},
        {"text": "set a ", "target": "set a", "action": "set"},
        {"text": " \tset b", "target": "set c", "action": "set"},
        {"text": "Set a", "target": "set a", "action": "set"},
        {"text": "settle", "action": "set"},
        {"text": "not scored"},
    ]
    soak = board.soak("--data", write_set(board.home / "s.jsonl", rows), *worker())["soak"]
    score = soak["accuracy"]["s"]
    assert [score[k] for k in ("n", "exact_n", "exact", "action_n", "action")] == [5, 4, 25, 5, 60]
    assert score["exact_ci95"] == pytest.approx([4.559, 69.936], abs=1e-3)
    assert [wrong["line"] for wrong in soak["wrong"]] == [2, 3, 4, 5]


# The target, an answer, the matcher that the target chooses, and whether the answer is right.
ANSWERS = [
    ("6 * 3 = <<6*3=18>>18\n#### 18", "She sells 6 eggs at $3, so she makes $18.", "number", True),
    ("x\n#### 1,200", "That is **1200.00** dollars.", "number", True),
    ("x\r\n#### 1,234 \r\n", "So 1234.", "number", True),
    ("2 * 36 = 72 #### 72", "72", "number", True),
    ("$18.00", "She makes 18 dollars.", "number", True),
    ("-$18", "It is $18.", "number", False),
    ("25%", "That is 25 percent.", "number", True),
    ("1200", "$\\boxed{1{,}200}$ in 2 days", "number", True),
    ("7", "#### 7\nThat took 2 steps.", "number", True),
    ("7", "#### 1. Add\n3 + 4 = 7", "number", True),
    ("-5", "It falls by 8, to −5.", "number", True),
    ("0.5", "About .50", "number", True),
    ("5", "10-5", "number", True),
    ("5", "It is -5.", "number", False),
    ("18", "It is 180, or 1.8", "number", False),
    ("18", "Not 18 but 19.", "number", False),
    ("12345678901234567890", "12345678901234567891", "number", False),
    ("0", "I cannot say.", "number", False),
    ("B", "B. blood", "choice", True),
    ("(B)", "A cat is red, and C is not, so the answer is **(B)**.", "choice", True),
    ("B", "I think it is B", "choice", True),
    ("B", "The correct option is B, as C is too dark.", "choice", True),
    ("C", "The incorrect option is C, so take B.", "choice", False),
    ("B", "b", "choice", True),
    ("B", "Blood.", "choice", True),
    ("A", "A is right", "choice", True),
    ("A", "A cat is red", "choice", False),
    ("B", "Either B or C", "choice", False),
    ("B", "B? No. Answer: C", "choice", False),
    ("Paris", "The capital of France is paris.", "contains", True),
    ("Île de Ré", "It is on the île  de\nré!", "contains", True),
    ("東京", "首都は東京です。", "contains", True),
    ("Paris", "A comparison", "contains", False),
    ("C++", "It is written in C.", "contains", False),
    ("5 kg", "2.5 kg", "contains", False),
    ("no", "No, it is not.", "start", True),
    ("no", "Yes, there is no doubt.", "start", False),
    ("no", "The answer is no, since it is not.", "start", True),
    ("Yes", "It fits.\n**Answer:** Yes", "start", True),
    ("true", "False, though it is true that some do.", "start", False),
    ("sky", "The blue one is **sky**.", "start", True),
    ("sky", "It is not sky.", "start", False),
    ("sky", "Of sky and blood, blood.", "start", False),
    ('{"a": [1, 2], "b": null}', 'Sure:\n```json\n{"b":null,"a":[1.0,2]}\n```', "json", True),
    ("[1]", "In the form [n]:\n```json\n[1]\n```", "json", True),
    ('{"a": [1, 2]}', '{"a": [2, 1]}', "json", False),
    ('{"a": 1}', '{"a": "1"}', "json", False),
]


def answer_each(server, answers):
    """A question starts with the number of its answer."""

    def chat(body):
        answer = answers[int(body["messages"][-1]["content"].split()[0])]
        return iter([event({"content": answer}), event({}, "stop") + usage(9) + DONE])

    server.handlers["/v1/chat/completions"] = chat


def test_the_form_of_a_target_chooses_its_matcher(board, server):
    rows = [
        {"question": f"{number} Which?\nA. sky\nB. blood", "answer": target}
        for number, (target, *_) in enumerate(ANSWERS)
    ]
    answer_each(server, [answer for _, answer, *_ in ANSWERS])
    fields = ["--text-field", "question", "--target-field", "answer", "--requests", len(rows)]
    board.soak("--data", write_set(board.home / "s.jsonl", rows), *fields, "--url", server.url)
    soak = report(board.out)["soak"]

    prompts = sorted(events(board.out, "prompt"), key=lambda prompt: prompt["line"])
    wrong = {answer["line"] for answer in soak["wrong"]}
    found = [(prompt["match"], prompt["line"] not in wrong) for prompt in prompts]
    assert [row[:2] + verdict for row, verdict in zip(ANSWERS, found)] == ANSWERS

    score = soak["accuracy"]["s"]
    loose = sum(right for *_, match, right in ANSWERS if match in ("contains", "start"))
    assert score["right"] == pytest.approx(100 * (1 - len(wrong) / len(rows)))
    assert score["exact"] == pytest.approx(score["right"] - 100 * loose / len(rows))
    assert json.loads((board.out / "run.json").read_text())["soak"]["max_tokens"] == 1024


@pytest.mark.parametrize(
    "match, target, right, wrong, unfit",
    [
        ("regex", r"^\d{2}:\d{2}$", " 09:40\n", "at 09:40", "("),
        ("json", {"a": [1]}, '{"a": [1]}', "{}", "a"),
        ("exact", "4", "4", "4.", None),
    ],
)
def test_a_matcher_can_be_named(board, server, match, target, right, wrong, unfit):
    data = write_set(board.home / "s.jsonl", [{"text": n, "target": target} for n in "01"])
    answer_each(server, [right, wrong])
    options = ["--data", data, "--match", match, "--requests", 2, "--url", server.url]
    board.soak(*options)
    assert [answer["output"] for answer in report(board.out)["soak"]["wrong"]] == [wrong]

    if unfit:
        write_set(data, [{"text": "0", "target": unfit}])
        refusal = infermeter("soak", *options, "-o", board.home / "refused", code=1).stderr
        assert f"s.jsonl:1: 'target' does not suit --match {match}" in refusal
