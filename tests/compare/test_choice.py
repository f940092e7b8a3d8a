"""The one table, the picture and the closing sentence of a comparison."""

import re
from xml.etree import ElementTree

import pytest
from pytest import approx
from support.comparisons import MODELS, compare, model_sweep
from support.markup import Page, of_class, text_of
from support.program import infermeter, words

SVG = "{http://www.w3.org/2000/svg}"


def arm(result, name):
    return result.arm(f"model=/home/secret/{name}.gguf")


def only(*names):
    return {name: MODELS[name] for name in names}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return model_sweep(tmp_path_factory.mktemp("models"))


def test_one_table_has_a_row_for_each_model_and_the_sentence_comes_last(models):
    *_, table, _, _, sentence = infermeter("compare", models).stdout.split("\n\n")
    heading, *rows = table.splitlines()
    assert words(heading) == "prefill decode TTFT J/token memory size right agrees"
    assert re.fullmatch(
        r"f16 ● 20\d 20.\d 2.5\d s 4.9\d 2.79 GiB 2.54 GiB 60% 100%", words(rows[0])
    )
    assert ["●" in row for row in rows] == [True, True, False, True]
    assert re.fullmatch(
        r"Pick q8_0: it decodes at least 4\d% faster than f16, and gives the same top token at "
        r"least 9\d% of the time; q4_0 is faster still, but agrees at most 7\d% of the time\.",
        words(sentence),
    )


def test_all_are_judged_on_the_tasks_that_all_answered(models):
    result = compare(models)
    qualities = [arm(result, name)["quality"] for name in MODELS]
    assert [(q["accuracy_pct"], q["scored_answers"]) for q in qualities] == [
        (approx(100 * right / 40), 40) for _, _, right, _ in MODELS.values()
    ]
    assert arm(result, "q5_slow")["beaten_by"] == arm(result, "q8_0")["name"]


def test_the_picture_places_each_model_by_its_figures(models):
    picture = infermeter("compare", models, "-f", "svg").stdout
    speed, joules = ElementTree.fromstring(picture).findall(SVG + "svg")
    assert "secret" not in picture

    for panel, order in (speed, [0, 2, 1, 3]), (joules, [3, 1, 2, 0]):
        dots = panel.findall(SVG + "g")
        across, down = ([float(d[-1].get(key)[:-1]) for d in dots] for key in ("cx", "cy"))
        assert sorted(range(4), key=across.__getitem__) == order and down == sorted(down)
        assert ["beaten" in dot.get("class") for dot in dots] == [False, False, True, False]
        assert set(MODELS) <= {text.text for text in panel.iter(SVG + "text")}

    page = Page(infermeter("compare", models, "-f", "html").stdout)
    assert len(of_class(page.main, "option")) == 8
    assert text_of(of_class(page.main, "sentence")[0]).startswith("Pick q8_0:")


@pytest.mark.parametrize(
    ("right", "words_for_it"), [(20, "may be less accurate"), (2, "or f16 for accuracy")]
)
def test_the_fastest_is_not_picked_without_a_word_on_its_answers(home, right, words_for_it):
    models = only("f16") | {"tiny": (90, 100, right, 1)}
    sentence = compare(model_sweep(home, models, 4, agree=False))["choice"]["sentence"]
    assert sentence.startswith("Pick tiny for decode speed (at least") and words_for_it in sentence


def test_agreement_is_not_taken_for_quality_when_a_small_model_comes_first(home):
    models = {"q4_0": (20, 800, 14, 1), "f16": (19, 2600, 24, 0.7)}
    result = compare(model_sweep(home, models, 1))
    assert result["choice"]["reference"] is None
    assert arm(result, "f16")["quality"]["top_token_agreement_pct"] == approx(70, abs=5)
    assert "too few or too unlike to judge decode speed" in result["choice"]["sentence"]


def test_engines_that_differ_are_named_and_do_not_stop_a_gate(home):
    def change(bench, name):
        bench.run["command"] = ["llama-server", *(["-ctk", "q8_0"] if name == "q8_0" else [])]
        (ready,) = (event for event in bench.events if event["type"] == "ready")
        ready["info"] |= {"context": 1024 * len(name), "template_hash": name[:2]}

    model_sweep(home, only("f16", "q8_0"), 4, change=change)
    said = compare(home, "--only", "speed,accuracy", "--fail-if-worse", "5%").unfair["engine"]
    assert "chat template: q8 against f1; cache of keys: q8_0 against f16" in said
    assert "context: 4096 against 3072" in said and "values" not in said


def test_fewer_right_tasks_fail_the_gate(home):
    model_sweep(home, only("f16") | {"broken": (21, 2600, 2, 1)}, 1, agree=False)
    gate = compare(home, "--only", "accuracy", "--fail-if-worse", "5%", code=1)["gate"]
    assert gate["reasons"] == ["broken: 91.7% fewer right answers in tasks"]
