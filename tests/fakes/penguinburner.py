"""PenguinBurner's daemon, as strict as the real one."""

import contextlib
import json
import socketserver

UNIX_NS = 1790456299033981777


class Daemon(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path):
        super().__init__(str(path), Handler)
        self.requests, self.profile, self.offset_khz = [], "fast", -52000
        self.on_telemetry, self.refusal = lambda count: None, None

    def answer(self, request):
        self.requests.append(request)
        if request == {"method": "status"}:
            return {"version": "0.8.0", "active_job": self.profile and {"profile_id": self.profile}}
        if request == {"method": "gpu_vf_snapshot", "gpu_index": 0}:
            drifting_khz = 3030000 + 1000 * len(self.requests)
            return {"points": [{"freq_khz": drifting_khz, "current_offset_khz": self.offset_khz}]}
        assert request == {"method": "gpu_telemetry", "gpu_index": 0}
        self.on_telemetry(len(self.requests))
        return {
            "clocks_mhz": {"graphics": 2805, "memory": None},
            "power_draw_w": 250 + len(self.requests) % 2 / 8,
            "temperature_c": 57.0,
            "voltage_mv": 915,
            "gpu_utilization_pct": 99,
            "throttle_reason_mask": 4,
            "updated_unix_ns": UNIX_NS,
        }


class Handler(socketserver.StreamRequestHandler):
    def reply(self, **fields):
        self.wfile.write(json.dumps(fields).encode() + b"\n")

    def handle(self):
        with contextlib.suppress(ConnectionError):
            if self.server.refusal:
                return self.reply(ok=False, error=self.server.refusal)
            for line in self.rfile:
                self.reply(ok=True, result=self.server.answer(json.loads(line)))
