import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import pytest

from reingest.clock import SystemClock
from reingest.dashboard.client import Dashboard
from reingest.http.transport import Transport
from reingest.pace import Pace


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path = url.path.removeprefix("/api/v1")
        self.server.requests.append((path, dict(parse_qsl(url.query))))
        reply = self.server.replies[path]
        status = reply if isinstance(reply, int) else 200
        if isinstance(reply, tuple):
            status, reply = reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    """Answers each path with its entry in `replies`: a document, a status, or both as a tuple."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests = {}, []
        Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dashboard(api):
    pace = Pace(SystemClock(), patience=0)
    transport = Transport(f"http://127.0.0.1:{api.server_port}/api/v1", pace)
    yield Dashboard(transport)
    transport.close()
