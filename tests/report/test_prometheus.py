"""The recipe of docs/how-to/prometheus.md, on the real programs. `.ci/prometheus` sets them up."""

import contextlib
import json
import os
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
from pytest import approx
from support import gallery
from support.gallery import PHASE, render
from support.loads import Load
from support.program import TESTS, infermeter, wait_until
from support.soaks import throttling_soak
from support.synthetic import Recording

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


@pytest.mark.parametrize("name", RECORDINGS)
def test_promtool_and_the_reference_parser_accept_it(home, name):
    from prometheus_client.openmetrics.parser import text_string_to_metric_families

    text = render(RECORDINGS[name](home).write(), "openmetrics")
    command = [f"{BIN}/promtool", "check", "metrics"]
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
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
def fleet(tmp_path_factory):
    """One machine with four reports in its textfile folder. Gives a function that queries it."""
    root = tmp_path_factory.mktemp("fleet")
    for name, make in RECORDINGS.items():
        recording = make(root / name)
        recording.run["labels"] = {**recording.run.get("labels", {}), "job": name}
        infermeter("report", recording.write(), "-f", "openmetrics", "-o", root / f"{name}.prom")
    collector = ["--collector.disable-defaults", "--collector.textfile"]
    with serving(
        "prometheus-node-exporter", *collector, f"{collector[1]}.directory={root}"
    ) as node:
        job = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [node]}]}
        (root / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        options = [f"--config.file={root}/config.yml", f"--storage.tsdb.path={root}/data"]
        with serving("prometheus", *options) as address:
            wait_until(lambda: query(address, "up == 1"), 60)
            yield lambda expression: query(address, expression)


def test_every_sample_arrives(fleet, home):
    assert [value for _, value in fleet("node_textfile_scrape_error")] == [0]
    for name, make in RECORDINGS.items():
        lines = render(make(home / name).write(), "openmetrics").splitlines()
        series = fleet(f'{{__name__=~"infermeter_.*", label_job="{name}"}}')
        assert len(series) == sum(not line.startswith("#") for line in lines)


def test_the_manuals_query(fleet):
    ((labels, value),) = fleet(MANUAL.split("```promql\n")[1].split("```")[0])
    assert value == approx(2.25) and labels["scope"] == "package + gpu0" and labels["instance"]


def test_text_stays_a_labels_value(fleet):
    assert PHASE in [labels["phase"] for labels, _ in fleet("infermeter_phase_tokens")]
