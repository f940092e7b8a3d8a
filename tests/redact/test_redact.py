"""Pages, pictures and Markdown show only what is known to be harmless, and no figure moves."""

import json
import random
import shlex
import shutil
import string

import pytest
from support import gallery
from support.comparisons import engine_run, sweep_of
from support.gallery import render
from support.markup import Page
from support.program import TESTS, infermeter, report, run_json, write_script
from support.soaks import UUID, private_soak, throttling_soak, write_set
from support.synthetic import Recording

POSTED = ["html", "svg", "md"]
OTHERS = ["text", "json", "csv", "perfetto", "openmetrics", "bench-device"]


def figures_of(value):
    """Every number and flag of a summary, but for what the engine says of itself."""
    if isinstance(value, dict):
        return [x for key, item in value.items() if key != "info" for x in figures_of(item)]
    if isinstance(value, list):
        return [figure for item in value for figure in figures_of(item)]
    return [] if isinstance(value, str) else [value]


def assert_same_figures(folder):
    plain, redacted = report(folder), report(folder, "--redact")
    assert figures_of(redacted) == figures_of(plain)
    for key in ("engine", "energy_scope", "energy_scope_label"):
        assert redacted[key] == plain[key]
    assert [w["code"] for w in redacted["warnings"]] == [w["code"] for w in plain["warnings"]]


def repeat_line(folder, *options):
    return render(folder, "md", *options).split("```sh\n")[1].splitlines()[0]


@pytest.mark.parametrize("engine", ["server", "worker"])
def test_nothing_private_is_left(home, engine):
    private_soak(home, engine)
    texts = [render(home, kind) for kind in POSTED] + [(home / "report.html").read_text()]
    for text in texts + [render(home, kind, "--redact") for kind in OTHERS]:
        assert "secret" not in text.lower() and UUID[4:12] not in text


def test_one_option_shows_everything_but_not_in_the_folders_page(home):
    private_soak(home)
    for kind in POSTED:
        assert "secret" in render(home, kind, "--no-redact")
    assert "secret" in render(home, "text") and "secret" in (home / "summary.json").read_text()
    assert "secret" not in (home / "report.html").read_text()
    assert "undo each other" in infermeter("report", home, "--redact", "--no-redact", code=2).stderr


@pytest.mark.parametrize(
    ("error", "cause", "shown"),
    [
        (
            "a new kind of failure: secret",
            "a new kind of failure",
            "a new kind of failure: [hidden]",
        ),
        ("no answer within 2 s", "no answer within 2 s", "no answer within 2 s"),
        ("HTTP 503 secret", None, "HTTP 503: [hidden]"),
        ("no reply: secret", None, "[hidden]"),
    ],
)
def test_a_failure_shows_only_its_recorded_cause(home, error, cause, shown):
    private_soak(home)
    events = [json.loads(line) for line in (home / "events.jsonl").read_text().splitlines()]
    for event in events:
        if event.get("error"):
            event.update(error=error, cause=cause)
    (home / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    failures = report(home, "--redact")["soak"]["failures"]
    assert [failure["reason"] for failure in failures] == [shown]


def test_the_recording_stays_and_failures_stay_apart(home):
    report(private_soak(home))
    files = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    after = report(home, "--redact")
    assert files == {path: path.read_bytes() for path in files}
    assert after["devices"]["gpu0"]["model"] == "Simulated GPU"
    assert [failure["reason"] for failure in after["soak"]["failures"]] == [
        "HTTP 400: [hidden]",
        "HTTP 400: [hidden] (2)",
    ]


@pytest.mark.parametrize("make", [gallery.benchmark, gallery.hostile, throttling_soak])
def test_no_figure_moves(home, make):
    assert_same_figures(make(home).write())


def test_no_figure_moves_in_a_soak_with_wrong_answers_and_failures(home):
    assert_same_figures(private_soak(home))


def test_no_figure_moves_whatever_the_command(home):
    """Engines, repetitions, other machines and containers are all told from the command."""
    chance = random.Random(4)
    wrappers = "", "taskset -c 0-3", "env A=b timeout 60", "ssh kim@desk", "sshpass -p 1 ssh desk"
    wrappers += "docker run --rm -v /srv:/m image", "/usr/bin/python3 -m", "sh -lc"
    programs = "/opt/llama-bench", "ollama run q", "llama-cli", "mlx_lm.generate", "./mine.sh"
    options = "-r 3", "--repetitions=2", "-m /x/m.gguf", "-p words", "--delay 1", "-pSECRET"
    table = [
        "| model | size | params | backend | threads | test | t/s |",
        "| --- | --: | --: | --- | --: | --: | --: |",
        "| tiny Q4_0 | 1 GiB | 1 B | CPU | 4 | tg32 | 32.00 ± 0.01 |",
    ]
    for number in range(24):
        words = [wrappers[number % 8], chance.choice(programs), *chance.sample(options, 3)]
        command = " ".join(words).split()
        recording = engine_run(home / str(number), command=command)
        recording.events = [event for event in recording.events if event["type"] != "line"]
        recording.run["settings"]["engine"] = chance.choice([None, "llama-bench"])
        recording.lines(*[(recording.events[1]["t_ns"] / 1e9, row) for row in table])
        assert_same_figures(recording.write())


@pytest.mark.parametrize("name", ["format-1", "format-1-soak"])
def test_an_early_recording_still_says_how_to_repeat_it(home, name):
    folder = shutil.copytree(TESTS / "recordings" / name, home / name)
    assert_same_figures(folder)
    assert "--label sensors=simulated" in repeat_line(folder)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (
            "/home/kim/llama-bench -m /home/kim/x/model.gguf -t 4 -ngl 99 -fa 1 -ctk q8_0",
            ".../llama-bench -m .../model.gguf -t 4 -ngl 99 -fa 1 -ctk q8_0",
        ),
        (
            "llama-bench -m a/x.gguf,b/y.gguf -p 512,1234",
            "llama-bench -m .../x.gguf,.../y.gguf = =",
        ),
        ("llama-cli -p hello -n 8 -c 12345 --temp 0.7", "= = ? = = = = = ="),
        ("llama-server -hf kim/tiny:Q4_0 --host desk", "= = .../tiny:Q4_0 = ?"),
        ("vllm serve /srv/kim/Qwen3-8B/ --max-model-len=9000", "= = .../Qwen3-8B ="),
        ("main --system-prompt=hello --model /home/kim", "= --system-prompt=[hidden] = ?"),
        ("ollama run qwen3:8b why so blue --verbose", "= = = ? ? ? ="),
        ("env OMP_NUM_THREADS=4 ACME=kim taskset -c 0-3 /srv/kim/go", "= = ? = = = .../go"),
        ("python3 /home/kim/speed.py kim", "= .../speed.py ?"),
        ("python3 -u /home/kim/speed.py kim", "= = .../speed.py ?"),
        ("time -p /home/kim/go kim", "= = ? ?"),
        ("nice -n 19 bench kim", "= = = = ?"),
        ("ollama run --verbose qwen run kim --verbose kim", "= = = = = ? = ?"),
        ("llama-cli -ot exps=CPU -ot kim=desk", "= = = = ?"),
        ("timeout 9 /home/llama-cli -p llama-kim", "= = .../llama-cli = ?"),
        ("sh -c true kim", "= = = ?"),
        ("ssh -i key llama-box llama-bench -t 4", "= = ? ? = = ="),
        ("adb -s R5CT1234 shell bench", "= = ? = ="),
        ("client -pSECRET -P 123456 --pin 4711 -p 123 -t 4", "= -p[hidden] = ? = ? = ? = ="),
        ("main --rpc 192.0.2.7:50052 10.0.0.1 555-123-456", "= = ? ? ?"),
        ("curl http://127.0.0.1:8080/v1 https://desk/v1", "= = https://[hidden]"),
        ("curl localhost/kim?a http://localhost.kim", "= localhost/[hidden] http://[hidden]"),
        (r"main C:\Users\kim\m.gguf kim@desk:m.gguf", "= .../m.gguf ?"),
    ],
)
def test_commands(home, command, shown):
    """In `shown`, = is a word that stays and ? is one that is hidden."""
    words = command.split()
    expected = [{"=": a, "?": "[hidden]"}.get(b, b) for a, b in zip(words, shown.split())]
    assert Recording(home, command=words).report("--redact")["command"] == expected


def test_labels_and_phase_names_show_without_their_folders(home):
    recording = Recording(home).phase("my test", 0, 2).phase("/home/kim/a/m.gguf", 2, 5, 1)
    recording.phase("/home/kim/b/m.gguf", 5, 10, 2)
    recording.run["labels"] = {"note": "new paste, 1/2 fan", "file": "~/kim/m.gguf", "to": "k@b.cc"}
    summary = recording.report("--redact")
    assert [(phase["name"], phase["tokens"]) for phase in summary["phases"]] == [
        ("my test", None),
        (".../m.gguf", 1),
        (".../m.gguf (2)", 2),
    ]
    assert list(summary["labels"].values()) == ["new paste, 1/2 fan", ".../m.gguf", "[hidden]"]


def test_cases_that_differ_only_in_a_hidden_folder_pair_up_across_runs(home):
    for name, folders in (("a", ("kim", "lee")), ("b", ("lee", "kim"))):
        recording = Recording(home / name, command=["llama-bench"])
        for second, folder in enumerate(folders, 4):
            samples = [10**9 if folder == "kim" else 5 * 10**8]
            result = {"build_commit": "abc", "model_filename": f"/{folder}/m.gguf", "n_prompt": 0}
            result |= {"n_gen": 32, "avg_ns": samples[0], "avg_ts": 32e9 / samples[0]}
            recording.lines((second, json.dumps(result | {"samples_ns": samples})), stream="stdout")
        recording.write()
    done = infermeter(
        "compare", home / "a", home / "b", "--only", "speed", "-f", "json", "--redact"
    )
    ratios = {f["phase"]: f["ratio"] for f in json.loads(done.stdout)["figures"] if f["arm"] == "b"}
    assert ratios["tg32 model=m.gguf (1)"] == ratios["tg32 model=m.gguf (2)"] == 1


class Canaries:
    """Makes a new word for each way in. None of them looks like a key."""

    def __init__(self, seed):
        self.chance, self.words = random.Random(seed), []

    def __call__(self, text="%"):
        """Each % becomes a word, and each # a number."""
        for mark, letters in (("%", string.ascii_lowercase), ("#", "123456789")):
            while mark in text:
                self.words.append("".join(self.chance.choices(letters, k=9)))
                text = text.replace(mark, self.words[-1], 1)
        return text

    def path(self, home, name):
        path = home / self("% %") / name
        path.parent.mkdir()
        return path

    def found_in(self, *texts):
        return [word for word in self.words if any(word in text for text in texts)]


def posted_texts(folder):
    return [(folder / "report.html").read_text(), *(render(folder, kind) for kind in POSTED)]


@pytest.mark.parametrize("seed", [1, 2])
def test_no_canary_of_a_run_reaches_a_page(board, home, seed):
    plant = Canaries(seed)
    model, attached, env_file = (plant.path(home, n) for n in ("m.gguf", plant(), plant()))
    model.write_bytes(b"x" * 4096)
    attached.write_text(plant())
    env_file.write_text(plant("%=%\nX_%=#\nGGML_CACHE=/%/%\n"))
    output = plant("echo @infermeter %; echo @infermeter end tokens=%; echo % @infermeter end")
    options = ["--model", model, "--attach", attached, "--env-file", env_file, "--warm"]
    options += [
        plant("--penguinburner=/%/%"),
        "--meter",
        plant("while echo 5; do sleep .05; done; : % -P #"),
        "--sysroot",
        plant.path(home, "x").parent,
    ]
    options += shlex.split(plant("--check ': %' --env A=% --env=B=# --label 'dir=/%/x'"))
    options += shlex.split(plant("--phase 'p=^%' --tokens-from '%([0-9]+)' --unset %"))
    arguments = "% # -p% -x# --a=% --b % % -H 'X-%: %' -u %:% ~%/% %@% %=% -% C:\\\\%\\\\%"
    arguments += " http://%:%@%/%?%=% %.local:8080 192.0.2.#"
    command = [write_script(plant.path(home, "engine"), output), *shlex.split(plant(arguments))]
    board.out = plant.path(home, plant())
    env = {"OLLAMA_HOST": plant(), "CUDA_VISIBLE_DEVICES": plant("GPU-%"), "HOME": plant("/%")}
    infermeter("run", "--idle", 0, "-o", board.out, *options, "--", *command, env=env, code=None)

    assert len(plant.found_in(render(board.out, "html", "--no-redact"))) > 40
    assert not plant.found_in(*posted_texts(board.out), render(board.out, "json", "--redact"))
    assert "--model .../m.gguf" in repeat_line(board.out)
    assert_same_figures(board.out)


def test_no_canary_in_a_command_of_any_shape_shows(home):
    plant = Canaries(5)
    launchers = "", "env A=% B=%", "sudo -u %", "nice -n 5", "taskset -c 0-3", "time -p", "uv run"
    launchers += "ssh -l % %", "sshpass -p # ssh %@%", "docker run -e %=% -v /%:/% %/%", "timeout 9"
    programs = "/%/engine", "/%/llama-bench", "ollama run q", "bench", "python3 -u /%/a.py", "true"
    programs += "sh -c '%=%; %'", "bash -ec ''", "python -c 5", "python -m server", "node -e a=%"
    arguments = "%", "#", "-%", "-p #", "-p %", "--a=%", "--b % %", "%=%", "/%/%", "'% %.gguf'"
    arguments += "-m /%/m.gguf", "%://%/%", "--model /home/%", "-t %", "--threads=%", "-- %", "%:#"
    for number in range(60):
        parts = [launchers[number % len(launchers)], plant.chance.choice(programs)]
        command = shlex.split(plant(" ".join(parts + plant.chance.choices(arguments, k=12))))
        shown = Recording(home / str(number), command=command).report("--redact")["command"]
        assert not plant.found_in(*shown), (command, shown)


def test_no_canary_of_a_soak_or_an_import_reaches_a_page(board, home):
    plant = Canaries(3)
    rows = [{"text": plant(), "target": plant(), "action": plant()} for _ in range(2)]
    data = write_set(plant.path(home, "set.jsonl"), rows)
    worker = """echo '{"ready": true, "info": {"%": "%", "model": "/%/m", "id": #}}'
        read -r _; echo '{"output": "%"}'; while read -r _; do echo '{"error": "%: %"}'; done"""
    board.soak("--data", data, "--requests", 4, "--", "sh", "-c", plant(worker))
    assert plant.found_in(render(board.out, "md", "--no-redact"))
    assert not plant.found_in(*posted_texts(board.out), render(board.out, "json", "--redact"))
    assert "--data .../set.jsonl --requests 4 " in repeat_line(board.out)

    log, folder = plant.path(home, plant("%.csv")), plant.path(home, plant())
    log.write_text("time_s,power_w\n0,5\n1,6\n2,5\n")
    infermeter("import", log, "-o", folder, "--tokens", 7)
    assert not plant.found_in(*posted_texts(folder))
    assert repeat_line(folder) == "infermeter import '[hidden]' -o DIR --tokens 7"
    assert shlex.split(repeat_line(folder, "--no-redact"))[2] == str(log)


def test_no_canary_of_a_sweep_reaches_a_page_and_its_arms_stay_apart(board, home):
    plant = Canaries(4)
    folder = plant.path(home, plant())
    lists = ["-L", "box", plant("%,%"), "-L", "kv_key", "q8_0", "-L", "file", plant("/%/m.gguf")]
    run = ["run", "--idle", 0, "--sysroot", board.root, "--", "true", "{box}", "{kv_key}", "{file}"]
    infermeter("sweep", *lists, "--rounds", 1, "-o", folder, *run)
    pages = [path.read_text() for path in folder.rglob("*.html")]
    by_label = infermeter("compare", folder, "--by", "box", "-f", "md").stdout
    assert len(pages) == 3 and not plant.found_in(*pages, by_label)
    assert plant.found_in((folder / "comparison.json").read_text())

    arms = json.loads(infermeter("compare", folder, "-f", "json", "--redact").stdout)["arms"]
    assert [arm["values"] for arm in arms] == [
        {"box": box, "kv_key": "q8_0", "file": ".../m.gguf"} for box in ("[hidden]", "[hidden] (2)")
    ]


def test_a_comparison_names_only_harmless_folders(home):
    folders = [home / name for name in ("kim/q4_k_m-before", "acme", "desk", "mine")]
    for folder in folders:
        engine_run(folder / "kims-first").write()
        engine_run(folder / "kims-second", command=["other"]).write()
    for run in folders[3].iterdir():
        (run / "run.json").write_text(json.dumps(run_json(run) | {"labels": {"who": "mine"}}))
    sweep_of(home / "kims-sweep", {"t": ["1"]}, 1, lambda folder, _, t: engine_run(folder))
    ledger = json.loads((home / "kims-sweep/sweep.json").read_text())
    ledger["plan"]["rounds"] = 2
    (home / "kims-sweep/sweep.json").write_text(json.dumps(ledger))

    folders.append(home / "kims-sweep")
    arms = json.loads(infermeter("compare", *folders, "-f", "json", "--redact").stdout)["arms"]
    names = ["q4_k_m-before", "[folder]", "[folder] (2)", "mine", "[folder] (3) t=1"]
    assert [arm["name"] for arm in arms] == names
    page = infermeter("compare", *folders, "-f", "html").stdout
    assert "had another command" in page and "sweep has made" in page
    assert not [word for word in ("kim", "acme", "desk", home.name) if word in page]


def test_the_command_to_repeat_a_run_is_the_one_that_was_typed(board):
    typed = ["-i50ms", "--kill-after=20s", "--as-root", "--cooldown", "0.01s"]
    typed += ["--engine", "none", "--label", "max_tokens=64", "--tokens", "5"]
    typed += ["--env", "TOKENIZERS_PARALLELISM=false", "true", "-o", "csv"]
    infermeter("run", "--idle", "0", "-qo", board.home / "r", *typed)
    assert shlex.split(repeat_line(board.home / "r")) == [
        *"infermeter run --idle 0 -q".split(),
        *typed,
    ]


def test_the_page_names_inherited_variables_that_affect_inference(board):
    board.run("--", "true", env={"OMP_NUM_THREADS": "3", "OLLAMA_HOST": "desk"})
    text = Page((board.out / "report.html").read_text()).text
    assert "OMP_NUM_THREADS=3" in text and "OLLAMA_HOST=[hidden]" in text
