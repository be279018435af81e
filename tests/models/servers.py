"""A scripted vendor on loopback, for any test that needs one.

with VendorServer("anthropic", [Says("42", runs=(HostedRun(...),))]) as server:
    server.set_environment(monkeypatch)  # or pass os.environ | server.environment to a child
    model = open_model(server.spec, base_url=server.base_url)  # or *server.flags
"""

import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.models.turns import Fails, Received, Says, Sends
from tests.models.wires import WIRES

KEY = "test-key/0123456789+abcdefghij"
MODELS = {
    "openai": "gpt-4o-mini",
    "openai-chat": "gpt-4o-mini",
    "openai-compatible": "scripted",
    "anthropic": "claude-sonnet-4-6",
    "google": "gemini-2.5-flash",
    "bedrock": "us.amazon.nova-2-lite-v1:0",
}
KEY_VARIABLES = {
    "openai": "OPENAI_API_KEY",
    "openai-chat": "OPENAI_API_KEY",
    "openai-compatible": "OPENAI_COMPATIBLE_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GOOGLE_API_KEY",
    "bedrock": "AWS_SECRET_ACCESS_KEY",
}
AWS_ISOLATION = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
}


def isolate(monkeypatch):
    """Hide the developer's own keys, and keep boto3 from looking anywhere for more."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AWS_", "BEDROCK_")):
            monkeypatch.delenv(name)
    for name, value in AWS_ISOLATION.items():
        monkeypatch.setenv(name, value)


class VendorServer(ThreadingHTTPServer):
    """Plays `turns` in order and repeats the last. A request with a `refuse` parameter gets 400."""

    request_queue_size = 128

    def __init__(self, provider, turns, refuse=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.provider, self.wire = provider, WIRES[provider]
        self.turns = [Says(turn) if isinstance(turn, str) else turn for turn in turns]
        self.refuse = refuse
        self.model = MODELS[provider]
        self.spec = f"{provider}:{self.model}"
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.base_url = self.origin + ("/v1" if provider.startswith("openai") else "")
        self.flags = ["--model", self.spec, "--base-url", self.base_url]
        self.requests, self.refused = [], []
        self.in_flight = self.most_in_flight = 0
        self.hung_up = threading.Event()
        self.closing = threading.Event()
        self.lock = threading.RLock()

    @property
    def environment(self):
        aws = {"AWS_ACCESS_KEY_ID": "AKIATESTTESTTESTTEST", "AWS_REGION": "us-east-1"}
        aws |= AWS_ISOLATION | {"AWS_ENDPOINT_URL": self.origin}
        return {KEY_VARIABLES[self.provider]: KEY} | (aws if self.provider == "bedrock" else {})

    def set_environment(self, monkeypatch):
        isolate(monkeypatch)
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def answer(self, request):
        if not re.fullmatch(self.wire.route, request.path.partition("?")[0]):
            return Fails(404, f"no such path: {request.path}")
        return self.next_turn(request)

    def next_turn(self, request):
        with self.lock:
            for name in self.refuse:
                if name in self.wire.parameters(request.json):
                    self.refused.append(request)
                    return Fails(400, f"Unsupported parameter: '{name}'")
            self.requests.append(request)
            return self.turns[min(len(self.requests), len(self.turns)) - 1]

    def count(self, change):
        with self.lock:
            self.in_flight += change
            self.most_in_flight = max(self.most_in_flight, self.in_flight)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = json.loads(data) if data and "json" in headers.get("content-type", "") else None
        server, wire = self.server, self.server.wire
        turn = server.answer(Received(self.command, self.path, headers, data, body))
        if isinstance(turn, Fails):
            self._send(wire.error(turn))
        elif isinstance(turn, Sends):
            self._send(turn)
        elif "stream" in self.path or body.get("stream"):
            self._stream(turn, wire.frames(turn, body.get("model", server.model)))
        else:
            self._send(Sends(json.dumps(wire.whole(turn, body["model"]))))

    do_GET = do_PUT = do_POST

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, turn):
        data = turn.body.encode() if isinstance(turn.body, str) else turn.body
        headers = {"Content-Type": turn.content_type, "Content-Length": str(len(data))}
        self._start(turn.status, headers | turn.headers)
        self.wfile.write(data)

    def _stream(self, turn, frames):
        server = self.server
        server.count(+1)
        try:
            self._start(
                200, {"Content-Type": server.wire.stream_type, "Transfer-Encoding": "chunked"}
            )
            for frame in frames:
                server.closing.wait(turn.delay)
                self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
        except ConnectionError:
            server.hung_up.set()
            raise
        finally:
            server.count(-1)
        if turn.breaks == "drop":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
