"""Recordings written by hand, so that the analysis can be held to exact values."""

import json

from support.program import report


def ns(seconds):
    return round(seconds * 1e9)


def times(end_s, step_s=0.1, start_s=0.0):
    return [round(start_s + i * step_s, 9) for i in range(round((end_s - start_s) / step_s) + 1)]


def joules_until(t, steps):
    """The integral of a load given as [(from_s, watts), ...]."""
    ends = [at for at, _ in steps[1:]] + [float("inf")]
    return sum(watts * max(0, min(t, end) - at) for (at, watts), end in zip(steps, ends))


class Recording:
    def __init__(self, folder, start_s=0.0, exit_s=10.0, command=("engine",)):
        self.folder = folder
        self.run = {
            "format": 1,
            "command": list(command),
            "settings": {},
            "sources": [],
            "channels": [],
            "files": {},
        }
        self.events = [
            {"t_ns": ns(start_s), "type": "start"},
            {"t_ns": ns(exit_s), "type": "exit", "code": 0},
        ]
        (folder / "samples").mkdir(parents=True)

    def table(self, name, at, columns, period_s=0.1):
        """`columns` is [(channel, a function of time or a list), ...]; None is a failed read."""
        self.run["sources"].append({"name": name, "period_s": period_s})
        self.run["channels"] += [{**channel, "source": name} for channel, _ in columns]
        values = [[v(t) for t in at] if callable(v) else v for _, v in columns]
        lines = [",".join(["t_ns", *(channel["name"] for channel, _ in columns)])]
        for t, *row in zip(at, *values):
            lines.append(",".join([str(ns(t)), *("" if v is None else str(v) for v in row)]))
        (self.folder / f"samples/{name}.csv").write_text("\n".join(lines) + "\n")
        return self

    def lines(self, *lines, stream="stderr"):
        """Each is (seconds, text)."""
        for t, text in lines:
            self.events.append({"t_ns": ns(t), "type": "line", "stream": stream, "text": text})
        return self

    def phase(self, name, from_s, to_s, tokens=None):
        end = "@infermeter end" + (f" tokens={tokens}" if tokens else "")
        return self.lines((from_s, f"@infermeter begin {name}"), (to_s, end))

    def write(self):
        (self.folder / "run.json").write_text(json.dumps(self.run, indent=2))
        (self.folder / "events.jsonl").write_text(
            "".join(json.dumps(e) + "\n" for e in self.events)
        )
        return self.folder

    def report(self, *options):
        return report(self.write(), *options)


def counter(rail, component="CPU", update_s=1e-6, **more):
    name = f"{rail}.energy_uj"
    return {
        "name": name,
        "kind": "counter",
        "rail": rail,
        "component": component,
        "update_s": update_s,
        **more,
    }


def gauge(rail, component="GPU", **more):
    return {
        "name": f"{rail}.power_w",
        "kind": "gauge",
        "rail": rail,
        "component": component,
        **more,
    }


def microjoules(steps, start_uj=0):
    return lambda t: round(start_uj + 1e6 * joules_until(t, steps))
