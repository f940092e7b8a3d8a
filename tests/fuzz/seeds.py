"""Writes each fuzz target's first inputs, and a list of words to try.

usage: PYTHONPATH=tests python3 tests/fuzz/seeds.py FOLDER
"""

import ast
import json
import pathlib
import re
import struct
import sys
import tempfile

from fakes import server
from support import benches, gallery
from support import mac as mac_support
from support.program import TESTS

MARKS = """\x1b[1mloading\x1b[0m\r\n@infermeter begin prefill
@infermeter end tokens=512
@infermeter begin decode tokens=4 note=x
Answer: 12 tokens
@infermeter end"""

TIMINGS = [
    "llama_perf_context_print: load time = 500.00 ms\n"
    "llama_perf_context_print: prompt eval time = 100.00 ms / 20 tokens\n"
    "llama_perf_context_print: eval time = 400.00 ms / 9 runs\n"
    "llama_perf_context_print: total time = 510.00 ms / 29 tokens\n",
    "total duration: 1.5s\nload duration: 38ms\nprompt eval count: 26 token(s)\n"
    "prompt eval duration: 130ms\neval count: 25 token(s)\neval duration: 1.2s\n",
    "Prompt: 29 tokens, 409.9 tokens-per-sec\nGeneration: 120 tokens, 156.4 tokens-per-sec\n",
    "Running warmup..\nTiming with prompt_tokens=8, generation_tokens=4, batch_size=1.\n"
    "Trial 1:  prompt_tps=100.0, generation_tps=50.0\n",
    "| PP | TG | B | N_KV | T_PP s | S_PP t/s | T_TG s | S_TG t/s | T s |\n"
    "| 16 | 4 | 2 | 40 | 0.190 | 168.72 | 0.156 | 51.40 | 0.346 |\n",
    "perplexity: calculating perplexity over 4 chunks, n_ctx=64\nFinal estimate: PPL = 49.5\n",
]

EVAL_SETS = [
    '{"text": "a", "target": "b"}\n{"prompt": [{"role": "user", "content": "c"}]}\n',
    '{"examples": [{"input": "a", "target": "b"}]}',
    'prompt,target\n"a, b",c\n',
]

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


def texts_in(pattern):
    """The texts of several lines that stand in these test files, which are read but not run."""
    trees = [ast.parse(path.read_text("utf-8")) for path in sorted(TESTS.glob(pattern))]
    assert trees, f"no test file matches {pattern}"
    constants = [node for tree in trees for node in ast.walk(tree) if type(node) is ast.Constant]
    return [
        node.value for node in constants if type(node.value) is str and node.value.count("\n") > 1
    ]


def gguf():
    def text(string):
        return struct.pack("<Q", len(string)) + string

    name = text(b"general.name") + struct.pack("<I", 8) + text(b"a")
    array = text(b"x") + struct.pack("<IIQ", 9, 8, 1) + text(b"b")
    file_type = text(b"general.file_type") + struct.pack("<II", 4, 7)
    experts = text(b"a.expert_used_count") + struct.pack("<II", 4, 1)
    table = text(b"token_embd.weight") + struct.pack("<IQIQ", 1, 8, 0, 0)
    layer = text(b"blk.0.ffn_up_exps.weight") + struct.pack("<IQQIQ", 2, 4, 2, 0, 32)
    pairs = name + array + file_type + experts
    return b"GGUF" + struct.pack("<IQQ", 3, 2, 4) + pairs + table + layer + bytes(96)


def llama_bench():
    steps = ["starting", "warmup prompt run", "depth run 1/1", "prompt run 1/2", "prompt run 2/2"]
    lines = "".join(f"llama-bench: benchmark 1/1: {step}\n" for step in steps)
    case = {"build_commit": "abc", "n_threads": 2, "n_prompt": 32, "n_gen": 0, "n_depth": 8}
    record = json.dumps({**case, "avg_ns": 10**8, "samples_ns": [10**8, 10**8]})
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


def relayed():
    paths = [b"/v1/completions", b"/api/chat", b"/api/generate", b"/v1/messages"]
    request = rb'{"messages": [{"model": "\"a:b"}], "model": "m"}'
    typed = b'data: {"type": "message_delta", "usage": {"output_tokens": 2}}\n\n'
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    return [
        b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s\1" % (path, len(request), request)
        + head
        + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        for path, body in zip(paths, [*event_streams()[:3], typed])
    ] + [b"GET / HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: a\r\n\r\n\1HTTP/1.1 101 A\r\n\r\n"]


def logs():
    def log(header, *rows):
        return header + "".join(row.format(s=second) + "\n" for second in range(6) for row in rows)

    return [
        *texts_in("import/test_*.py"),
        *POWERMETRICS,
        log("time,power_w\n", "2024-03-01T12:00:0{s}.5+01:00,9.5"),
        log("day,W\n", "46095.5000{s},9.5"),
        log("s,W\n", "{s}.001,100", "{s}.002,200"),
        log(
            "s,host,gpu,power_w,power_limit_w\n",
            "{s},a,0,90,300",
            "{s},a,1,80,300",
            "{s},b,0,70,300",
        ),
        log("s,sensor,W\n", "{s},psu1,200", "{s},psu2,210", "{s},cpu,50"),
        log("s,total_w,package_w,cores_w,dram_w,gpu0_w,gpu1_w\n", "{s},99,30,20,5,31,32"),
        log("s,VDD_IN (mW),VDD_CPU_GPU_CV (mW)\n", "{s},5000,2000"),
        log("timestamp, index, power.draw [W]\n", "2024/03/01 12:00:0{s}.000, 0, 97.43 W"),
        log(
            "", "03-01-2024 12:00:0{s} RAM 8/78MB (lfb 1x4MB) GR3D_FREQ 2%@130 GPU@31C VDD_IN 50/9"
        ),
        log("", "Time,03-01-2021 00:44:4{s}.775,Watts,9.9,Volts,230"),
        log(
            "elapsed_s,unix_ns,request_ms,power_w,graphics_mhz\n",
            "{s},179000000{s}000000000,1,90,1800",
        ),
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
    bench = benches.Bench(scratch / "bench").load(1, 0).test("prefill", 4000, rounds=2)
    lists = {"outcome": "given", "token_counts": [5, 9], "logprobs": [{"a": -1, "b": -2}] * 64}
    bench.event("reference", model="a/b.gguf", **lists)
    bench.event("predictions", **lists)
    bench.decode(100, rounds=1).decode(160, rounds=1, users=2).finish().write()
    made = [scratch / name for name in ("benchmark", "hostile", "bench")]
    return map(packed, [*made, *TESTS.glob("recordings/format-1*")])


def seeds(scratch):
    metrics = {"totalGenerationTimeSeconds": 8, "loadTimeSeconds": 2}
    record = {"timestamp": "2026-01-01T00:00:10Z", "metrics": metrics}
    return {
        "marks": [MARKS],
        "engine_lines": [*TIMINGS, *llama_bench(), *texts_in("engines/test_*.py")],
        "expression": ["^(a|[[:digit:],]+){1,3}\\b.*$\n1,024 tokens"],
        "powermetrics": POWERMETRICS,
        "event_stream": event_streams(),
        "import": logs(),
        "eval_set": [*EVAL_SETS, *texts_in("client/test_sets.py")],
        "answer": [
            "-1,200.5\n\\boxed{1{,}200}",
            "(B)\nThe answer is **B**",
            '{"a": 1}\n{"a": 1.0}',
        ],
        "gguf": [gguf()],
        "gpu_metrics": [2 * (bytes([8, 1, 3, 0]) + bytes(260))],
        "drm_fdinfo": [
            "drm-driver: xe\ndrm-client-id: 3\ndrm-pdev: 0000:03:00.0\ndrm-resident-gtt: 4 KiB\n"
            "drm-cycles-ccs: 5\ndrm-total-cycles-ccs: 9\ndrm-engine-capacity-ccs: 4\n"
        ],
        "plug": [
            "http://me:p%40w@host:80/a/cm?user=u&password=x&id=1",
            '{"id":0,"apower":1,"meters":[{"power":2}],"StatusSNS":{"ENERGY":{"Power":[3,4]}}}',
        ],
        "journal": [journal()],
        "tune": [
            "-t, --threads N\n-fa [on|off]\n-ctk T\n  allowed values: q8_0\n-ngl N\n-ncmoe (1 MiB",
            '{"goal":"energy","verdict":"gain","candidate":"-t 1","gain":{"ratio":2},"knobs":[{}],'
            '"trials":[{"stage":"search","flags":"-t 1","outcome":"failed","j_per_token":1}]}',
        ],
        "recording": recordings(scratch),
        "relayed": relayed(),
        "watch": [
            (TESTS / "recordings/format-2-watch/days.csv").read_text(),
            "llamacpp:tokens_predicted_total 7\nllamacpp:requests_processing 1\f"
            '[{"id_task":1,"is_processing":true,"next_token":[{"n_decoded":3}]}]\f'
            'vllm:generation_tokens_total{a="}"} 1.2e+06\f[]',
        ],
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
            *("export A=1 # one", 'B="${A} \\$ $A"', "C='$A'"),
            *("cpu=1.8GHz,boost=off", "1m30s", "2024-03-01T12:00:00.5+01:00", "1.234,5 mW"),
            '{"change":1,"run":1,"round":1,"arm":0,"state":"done","folder":"a"}',
            f"{json.dumps(record)}\n{json.dumps(record, indent=2)}",
        ],
    }


def words():
    """The short strings that the readers' sources name, and numbers at the types' limits."""
    folders = ("base/parse", "devices", "engines", "import", "client", "recording")
    source = "".join(
        path.read_text() for name in folders for path in TESTS.parent.glob(f"src/{name}/**/*.[ch]")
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
