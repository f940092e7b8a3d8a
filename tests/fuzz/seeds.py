"""Writes each fuzz target's first inputs, from the tests' own data, and a list of words to try.

usage: PYTHONPATH=tests python3 tests/fuzz/seeds.py FOLDER
"""

import json
import pathlib
import re
import sys
import tempfile

import test_benchmarks
import test_conditions
import test_import
import test_import_rails
import test_llama_bench
import test_soak_sets
import test_timing_lines
import test_yardstick
from fakes import server
from support import gallery
from support import mac as mac_support
from support.program import TESTS

MARKS = """\x1b[1mloading\x1b[0m\r\n@infermeter begin prefill
@infermeter end tokens=512
@infermeter begin decode tokens=4 note=x
Answer: 12 tokens
@infermeter end"""

PLIST = """<?xml version="1.0"?>\n<plist version="1.0">\n<dict><key>is_delta</key><true/>
<key>elapsed_ns</key><integer>500000000</integer>
<key>timestamp</key><date>2026-01-01T00:01:00Z</date>
<key>gpu</key><dict><key>freq_hz</key><real>1360.5</real></dict>
<key>processor</key><dict><key>clusters</key><array><dict><key>freq_hz</key><real>1.5e+09</real>
<key>name</key><string>E</string></dict></array><key>cpu_energy</key><integer>1000</integer></dict>
</dict>\n</plist>\n\0"""

POWERMETRICS = [
    mac_support.log(0.5, gpu=lambda t: 10 + t),
    mac_support.block(1, 1, "E-Cluster HW active frequency: 972 MHz", cpu=1, dram=2),
    PLIST * 3,
]


def llama_bench():
    steps = ["starting", "warmup prompt run", "depth run 1/1", "prompt run 1/2", "prompt run 2/2"]
    lines = "".join(f"llama-bench: benchmark 1/1: {step}\n" for step in steps)
    record = test_llama_bench.record([0.1, 0.1], n_prompt=32, n_depth=8, n_threads=2)
    table = "| model | test | t/s |\n| --- | --: | --: |\n| tiny | pp32 | 320.00 ± 1.00 |"
    sheet = 'build_commit,n_prompt,n_gen,avg_ns,avg_ts\n"abc","32","0","100000000","320.0"'
    return [lines + result for result in (record, f"[\n {record}\n]", table, sheet)]


def event_streams():
    pieces = [piece for piece in server.echo("<think>a</think>b") if isinstance(piece, bytes)]
    timings = {"prompt_n": 9, "cache_n": 1, "prompt_ms": 5, "predicted_n": 2, "predicted_ms": 9}
    return [
        b"".join(pieces),
        b'{"message": {"thinking": "a", "tool_calls": [{"function": {"arguments": {}}}]}}\n',
        b'{"done": true, "eval_count": 2, "prompt_eval_duration": 5, "total_duration": 9}\n',
        b'# HELP x\nvllm:num_requests_running{model_name="a}"} 2.0\n',
        server.event({"reasoning_content": "hm"}, "length", timings=timings),
        b': ping\r\nevent: error\r\ndata: {"error": {"message": "full"}}\r\n\r\n',
        json.dumps({"choices": [{"message": {"content": "yes"}, "finish_reason": "stop"}]}),
    ]


def logs(scratch):
    old = test_import.penguinburner(scratch / "old", "[]")
    return [
        *(text for text, *_ in test_import.SAME.values()),
        *test_import.REFUSED.values(),
        *(
            test_import_rails.log_of(head, rows[:16])
            for head, rows in test_import_rails.ROWS.values()
        ),
        *(f"s,{head}\n0,{row}\n1,{row}\n" for head, (row, *_) in test_import_rails.COLUMNS.items()),
        *POWERMETRICS,
        test_import.NVIDIA,
        "".join(test_import.tegrastats(f"03-01-2024 12:00:0{second}") for second in range(4)),
        "".join(f"Time,03-01-2021 00:44:4{i}.775,Watts,9.9,Volts,230\n" for i in range(4)),
        (old / "telemetry.csv").read_text(),
    ]


def journal():
    files = {"governor": "scaling_governor", "max": "scaling_max_freq", "min": "scaling_min_freq"}
    common = {"device": "cpu0", "original": "1", "put_back": "1", "locked_mhz": 1800}
    settings = [
        {"role": role, "path": f"devices/system/cpu/cpufreq/policy0/{name}", **common}
        for role, name in files.items()
    ]
    gpu = {"role": "gpu", "device": "gpu0", "path": "GPU-0"}
    return json.dumps({"format": 1, "settings": [*settings, gpu]})


def packed(folder):
    """As recording.c unpacks it: the sources are numbered, and the longer tables thinned."""
    run = json.loads((folder / "run.json").read_text())
    names = [source["name"] for source in run["sources"]]
    for source in run["sources"]:
        source["name"] = str(names.index(source["name"]))
    for channel in run["channels"]:
        channel["source"] = str(names.index(channel["source"]))
    tables = [(folder / f"samples/{name}.csv").read_text().splitlines(True) for name in names]
    files = ["".join(rows[:: 1 + len(rows) // 40]) for rows in tables]
    return "\f".join([json.dumps(run), (folder / "events.jsonl").read_text(), *files])


def recordings(scratch):
    gallery.benchmark(scratch / "benchmark").write()
    gallery.hostile(scratch / "hostile").write()
    return map(packed, [scratch / "benchmark", scratch / "hostile", *TESTS.glob("recordings/*")])


def seeds(scratch):
    lines = test_timing_lines
    return {
        "marks": [MARKS],
        "engine_lines": [
            lines.LLAMA.format(5000),
            lines.OLLAMA,
            lines.MLX,
            *llama_bench(),
            *test_benchmarks.SAMPLES,
        ],
        "expression": ["^(a|[[:digit:],]+){1,3}\\b.*$\n1,024 tokens"],
        "powermetrics": POWERMETRICS,
        "event_stream": event_streams(),
        "import": logs(scratch),
        "eval_set": [
            *test_soak_sets.SAVED.values(),
            *(text for text, *_ in test_soak_sets.KNOWN.values()),
        ],
        "gguf": [
            test_conditions.gguf(("general.name", "a"), ("x", ["b"]), ("general.file_type", 7))
        ],
        "gpu_metrics": [bytes([8, 1, 3, 0]) + bytes(260)],
        "journal": [journal()],
        "recording": recordings(scratch),
        "redaction": [
            "run\n-qo\nout\n--arm=a=b\n--env\nA_KEY=k3y\n--\nllama-bench\n-m\n/x/m.gguf\n-pSECRET",
            "soak\n--url\nhttps://me:pw@host/?api_key=1\n--label\nx=C:\\a\n--phase=a=b",
            "HTTP 400: key: 42 long/key+0123 wordy",
        ],
        "processes": [
            "7 (a) b) S 1 7 7 0 -1 4194368 9 0 0 0 1 2 0 0 20 0 1 0 55 100 25",
            "0: 0100007F:1F90 00000000:0000 0A 0:0 00:0 0  1000  0 4242 1",
            "7f00-7f80 r--s 00001000 fe:01 42   /models/a b.gguf",
            f"0::/system.slice/docker-{'ab' * 32}.scope",
            "env\nOLLAMA_HOST=http://me@[::1]:80/x\nollama\nrun\nm",
            "sh\n-c\nsudo docker -H ssh://a run image",
        ],
        "small_text": [
            *test_conditions.ENV_FILE.splitlines(),
            *("cpu=1.8GHz,boost=off", "1m30s", "2024-03-01T12:00:00.5+01:00", "1.234,5 mW"),
            '{"change":1,"run":1,"round":1,"arm":0,"state":"done","folder":"a"}',
            f"{test_yardstick.LINE}\n{json.dumps(test_yardstick.record(), indent=2)}",
        ],
    }


def words():
    """The short strings that the readers' sources name, and numbers at the types' limits."""
    folders = ("parse", "engines", "import", "soak", "recording")
    source = "".join(
        path.read_text() for name in folders for path in TESTS.parent.glob(f"src/{name}/*.[ch]")
    )
    named = set(re.findall(r'(?<!#include )"([\w .:=/|@*()<>\[\]-]{2,32})"', source, re.ASCII))
    return sorted(named | {"1e308", "-1e308", "1e-320", "999999999999999999", "4294967296", "null"})


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(pathlib.Path(scratch)).items():
            (folder / target).mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(inputs):
                data = seed if isinstance(seed, bytes) else seed.encode()
                (folder / target / f"seed-{number}").write_bytes(data)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words()))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
