"""The recipes of docs/how-to/prometheus.md, on the real programs. `.ci/prometheus` sets them up."""

import contextlib
import json
import math
import os
import re
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
from fakes.ollama import Ollama
from fakes.server import Server
from pytest import approx
from support import gallery
from support.board import Board
from support.gallery import PHASE, render
from support.loads import Load
from support.program import TESTS, infermeter, wait_until
from support.soaks import throttling_soak
from support.synthetic import Recording
from support.watching import LAPTOP, ask, chat, watching

BIN = os.environ.get("PROMETHEUS_BIN")
pytestmark = pytest.mark.skipif(not BIN, reason="needs Prometheus; .ci/prometheus runs these")
RECORDINGS = {
    "benchmark": gallery.benchmark,
    "hostile": gallery.hostile,
    "soak": throttling_soak,
    "load": lambda folder: Load(folder, 20, concurrency=4).powered(),
    "bare": Recording,
}
MANUAL = (TESTS.parent / "docs/how-to/prometheus.md").read_text()
WATCH_QUERY, BENCHMARK_QUERY = re.findall(r"```promql\n(.*)", MANUAL)
DASHBOARD = json.loads((TESTS.parent / "packaging/grafana-dashboard.json").read_text())


def check_metrics(text):
    command = [f"{BIN}/promtool", "check", "metrics"]
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("name", RECORDINGS)
def test_promtool_and_the_reference_parser_accept_it(home, name):
    from prometheus_client.openmetrics.parser import text_string_to_metric_families

    text = render(RECORDINGS[name](home).write(), "openmetrics")
    check_metrics(text)
    families = list(text_string_to_metric_families(text))
    assert len(families) == text.count("# TYPE infermeter") and all(f.samples for f in families)


@contextlib.contextmanager
def serving(program, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server = subprocess.Popen([f"{BIN}/{program}", f"--web.listen-address={address}", *options])
    try:
        yield address
    finally:
        server.terminate()
        server.wait()


def query(address, expression):
    """Each series as (labels, value); none while the server is starting."""
    url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            result = json.load(reply)["data"]["result"]
    except OSError:
        return []
    return [(series["metric"], float(series["value"][1])) for series in result]


@pytest.fixture(scope="module")
def watches(tmp_path_factory):
    """Two hosts that draw 10 W, each with an Ollama."""
    with contextlib.ExitStack() as stack:
        found = []
        for _ in range(2):
            board = Board(tmp_path_factory.mktemp("host")).add(LAPTOP)
            server = stack.enter_context(Server().start())
            stack.callback(server.shutdown)
            Ollama(server)
            watch = watching(board.home / "w", server.url, "--price", 0.3, board=board)
            found.append(stack.enter_context(watch))
        yield found


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, watches):
    """Scrapes the watches, and a machine with some reports in its textfile folder. Gives a function
    that runs a query."""
    root = tmp_path_factory.mktemp("fleet")
    for name, make in RECORDINGS.items():
        recording = make(root / name)
        recording.run["labels"] = {**recording.run.get("labels", {}), "job": name}
        infermeter("report", recording.write(), "-f", "openmetrics", "-o", root / f"{name}.prom")
    collector = ["--collector.disable-defaults", "--collector.textfile"]
    with serving(
        "prometheus-node-exporter", *collector, f"{collector[1]}.directory={root}"
    ) as node:
        targets = {"node": [node], "infermeter": [f"localhost:{watch.port}" for watch in watches]}
        jobs = [{"job_name": job, "static_configs": [{"targets": targets[job]}]} for job in targets]
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}
        (root / "config.yml").write_text(json.dumps(config))
        options = [f"--config.file={root}/config.yml", f"--storage.tsdb.path={root}/data"]
        with serving("prometheus", *options) as address:
            wait_until(lambda: len(query(address, "up == 1")) == 3, 60)
            yield lambda expression: query(address, expression)


@pytest.fixture(scope="module")
def served(fleet, watches):
    """The first host makes 2 tokens, and the second 6, between two scrapes."""
    wait_until(lambda: len(fleet("infermeter_output_tokens_total == 0")) == 2)
    for watch in watches[0], *[watches[1]] * 3:
        chat(watch)
    wait_until(lambda: fleet("sum(infermeter_output_tokens_total) == 8"))
    return fleet


def test_every_sample_arrives(fleet, home):
    assert [value for _, value in fleet("node_textfile_scrape_error")] == [0]
    for name, make in RECORDINGS.items():
        lines = render(make(home / name).write(), "openmetrics").splitlines()
        series = fleet(f'{{__name__=~"infermeter_.*", label_job="{name}"}}')
        assert len(series) == sum(not line.startswith("#") for line in lines)


def test_the_manuals_query(fleet):
    ((labels, value),) = fleet(BENCHMARK_QUERY)
    assert value == approx(2.25) and labels["scope"] == "package + gpu0" and labels["instance"]


def test_text_stays_a_labels_value(fleet):
    assert PHASE in [labels["phase"] for labels, _ in fleet("infermeter_phase_tokens")]


def test_promtool_accepts_a_watch(served, watches):
    for watch in watches:
        check_metrics(ask(watch.port, "/metrics")[1])


def test_each_host_has_its_own_counts(served, watches):
    counts = {host["instance"]: value for host, value in served("infermeter_output_tokens_total")}
    assert [counts[f"localhost:{watch.port}"] for watch in watches] == [2, 6]
    assert len(served(f"{WATCH_QUERY} > 0")) == 2
    assert served("resets(infermeter_uncounted_seconds_total[1m]) > 0") == []


def as_grafana_would(expression):
    for variable in "$__rate_interval", "$__range":
        expression = expression.replace(variable, "5m")
    return expression.replace("$instance", ".+")


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_every_query_of_the_dashboard_gives_figures(served, panel):
    for target in panel["targets"]:
        series = served(as_grafana_would(target["expr"]))
        assert series and all(math.isfinite(value) for _, value in series)
        assert any(value > 0 for _, value in series)

        named = re.findall(r"{{(\w+)}}", target["legendFormat"])
        assert all(name in labels for name in named for labels, _ in series)
        if "instance" in named:
            assert len({labels["instance"] for labels, _ in series}) == 2


def test_the_dashboard_lists_the_hosts(served):
    (hosts,) = (each for each in DASHBOARD["templating"]["list"] if each["type"] == "query")
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", hosts["query"]).groups()
    assert len({labels[label] for labels, _ in served(metric)}) == 2
