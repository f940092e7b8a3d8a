"""A bench's generated tasks: that they can be solved from their text, and what is made of that."""

import json
import re

import pytest
from fakes.server import DONE, event, usage
from pytest import approx
from support.benches import DECODE_W, Bench
from support.program import events, infermeter, report, words


def follow_calls(text):
    lockers = dict(re.findall(r"(\w+) has locker (\d+)", text))
    calls = dict(re.findall(r"(\w+) has locker \d+ and calls (\w+)", text))
    person = "".join(re.search(r"(\w+) makes call 1|does (\w+) have", text).groups(""))
    for _ in range(int(re.search(r"gets call (\d+)", text)[1]) if calls else 0):
        person = calls[person]
    return f"It is locker {lockers[person]}."


def extract(text):
    people = re.findall(r"(\w+) is (\d+)(?: and lives in (\w+))?", text)
    people.sort(key=lambda person: -int(person[1]))
    if oldest := re.search(r"the (\d+) oldest", text):
        return json.dumps([name for name, *_ in people[: int(oldest[1])]])
    name, age, city = people[-1]
    return json.dumps({"age": int(age), "name": name} | ({"city": city} if "city" in text else {}))


def solve(text):
    """A model that is always right, from the text alone."""
    if "locker" in text:
        return follow_calls(text)
    if "JSON" in text:
        return f"```json\n{extract(text)}\n```"
    if found := re.match(r"Repeat these (\w+) (\w+).*: (.*)", text):
        items, gap = (found[3].split(), " ") if found[1] == "words" else (found[3], "")
        return gap.join(items if found[2] == "exactly" else items[::-1])
    if found := re.match(r"What is (\d+) (.) (\d+)", text):
        a, b = int(found[1]), int(found[3])
        return f"{a + b if found[2] == '+' else a * b:,}"
    if found := re.match(r"Write the word (\w+)", text):
        return found[1].upper()
    if found := re.match(r"Name (\d+)", text):
        return "; ".join(["cat"] * int(found[1]))
    if found := re.search(r"exactly (\d+) words that starts with (\w+) and ends with (\w+)", text):
        return f"{found[2]} {'very ' * (int(found[1]) - 2)}{found[3]}."
    return re.search(r"the word (\w+)", text)[1] + " likes it."


def ask(home, server, reply, only="tasks"):
    bodies = []

    def chat(body):
        bodies.append(body)
        return reply(body)

    server.handlers["/v1/chat/completions"] = chat
    options = ["--sysroot", home, "--idle", 0, "-o", home / "r", "--url", server.url]
    infermeter("bench", *options, "--only", only, "--quick", "--duration", "1s")
    return report(home / "r")["quality"], bodies


def answering(model):
    def reply(body):
        text = body["messages"][-1]["content"]
        answer = "Once" if text[0].isdigit() else model(text)  # the warm-up starts with a tag
        return iter([event({"content": answer}), event({}, "stop") + usage(9) + DONE])

    return reply


@pytest.mark.native
def test_every_task_can_be_solved_and_a_server_may_refuse_our_extra_field(home, server):
    def strictly(body):
        if "chat_template_kwargs" in body:
            return 400, {"error": {"message": "unknown field: chat_template_kwargs"}}
        return answering(solve)(body)

    quality, bodies = ask(home, server, strictly)
    tasks = events(home / "r", "prompt")[1:]
    assert (quality["accuracy_pct"], quality["scored_answers"]) == (100, len(tasks))
    assert [task["set"] for task in tasks[:5]] == list(quality["accuracy_pct_by_kind"])
    assert sum("chat_template_kwargs" in body for body in bodies) == 1

    # Results of all releases and systems are comparable only while the tasks stay the same.
    assert [task["target"] for task in tasks[:2]] == [
        "868",
        "jacket ladder hammer forest island bottle table desk needle candle",
    ]


@pytest.mark.native
def test_reasoning_that_uses_up_the_answer_is_not_called_wrong(home, server):
    thought = [event({"reasoning_content": "Hmm"}), event({}, "length") + usage(24) + DONE]
    quality, _ = ask(home, server, lambda _: iter(thought))
    assert quality["accuracy_pct"] is None and "reasoning" in quality["accuracy_reason"]
    assert len(events(home / "r", "prompt")) == 2


def test_whole_groups_are_scored_with_their_joules(home):
    Bench(home).test("prefill", 4000).decode(100).tasks([True, False] * 11).finish().write()
    quality = report(home)["quality"]

    assert (quality["accuracy_pct"], quality["scored_answers"]) == (50, 20)
    assert (quality["accuracy_low_pct"], quality["accuracy_high_pct"]) == approx((29.9, 70.1), 0.01)
    assert quality["j_per_right_answer"] == approx(20 * 0.5 * DECODE_W / 10, rel=0.01)
    for kind in "text", "md", "card", "html":
        shown = words(infermeter("report", home, "-f", kind).stdout)
        assert re.search(r"20 tasks .*30 to 70.*, (100|99\.\d) J per right answer", shown)


def test_too_few_tasks_give_no_figure(home):
    Bench(home).decode(100).tasks([True] * 9).finish().write()
    assert report(home)["quality"]["accuracy_pct"] is None
    assert "not enough time for ten tasks" in words(infermeter("report", home).stdout)
