import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.wire import json_response
from tasks.runtime.listing import every
from tasks.runtime.session import flush_logs_and_events

SECRET = "ping-0123456789"
REFUSAL = json_response({"message": "No"}, 422)


class Monitor(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.calls.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def monitor(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Monitor) as server:
        server.calls, server.status = [], 200
        url = f"http://127.0.0.1:{server.server_port}/{SECRET}?key={SECRET}"
        monkeypatch.setenv("REINGEST_HEARTBEAT_URL", url)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_a_good_scan_beats_and_is_the_last_good_one(deploy, monitor, reingest):
    prefect = deploy("forgot-reuse")
    prefect.store(post_on_github=True)
    prefect.scan()
    (issue,) = prefect.world.hub.issues.values()
    assert monitor.calls == [f"/{SECRET}?key={SECRET}"]
    assert prefect.world.incident.pr.url in issue.body
    prefect.work()
    assert "Time left: " in prefect.chat.received[-1]["message"]

    prefect.scan()  # reads the plan that the recovery has posted
    before = prefect.box.ledger()
    prefect.scan()
    good, after = prefect.last_scan, prefect.box.ledger()
    assert [after[name] - before[name] for name in ("writes", "quota_used")] == [0, 0]

    prefect.world.faults.before("GET .*/issues$", REFUSAL, times=ALWAYS)
    prefect.scan()
    assert (prefect.last_scan.state.name, len(monitor.calls)) == ("Failed", 3)
    told = json.loads(reingest("status", "--json").stdout)
    assert datetime.fromisoformat(told["last_good_scan"]) == good.end_time
    assert [each["run"] for each in told["questions"]] == [prefect.recoveries()[0].name]


def test_a_monitor_that_fails_is_told_of_without_its_url(deploy, monitor):
    prefect = deploy(lambda world: world.found())
    monitor.status = 404
    prefect.scan()
    assert (prefect.last_scan.state.name, prefect.chat.subjects) == (
        "Healthy",
        ["The heartbeat failed"],
    )
    flush_logs_and_events()
    kept = [every(kind) for kind in ("flow_runs", "task_runs", "logs", "artifacts", "variables")]
    assert "heartbeat_url answered HTTP 404" in str(kept)
    assert SECRET not in str([kept, prefect.chat.received])


def test_a_scan_that_cannot_read_the_dashboard_does_not_beat(deploy, monitor):
    prefect = deploy(lambda world: world.found())
    prefect.world.faults.before(
        lambda request: request.origin == "dashboard", REFUSAL, times=ALWAYS
    )
    prefect.scan()
    assert (prefect.last_scan.state.name, monitor.calls) == ("Could not tell", [])
