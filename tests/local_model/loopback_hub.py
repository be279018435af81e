"""Enough of the Hugging Face hub for its real client to list and download files."""

import hashlib
import json
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.status_of_others = 404
        self.gated = set()
        self.live_token = None
        self.claimed_size = None
        self.stall = False
        self.requests = []
        self._stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def publish(self, name, folder):
        self.repositories[name] = {file.name: file for file in folder.iterdir()}

    def downloads(self):
        return [p.rpartition("/")[2] for m, p in self.requests if m == "GET" and "/resolve/" in p]

    def wait_until_stopped(self):
        self._stopped.wait()

    def stop(self):
        self._stopped.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((self.command, path))
        name, _, revision_and_file = path.removeprefix("/api/models")[1:].partition("/resolve/")
        files = hub.repositories.get(name)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        if token not in (None, hub.live_token):
            self.begin(401, 0, {"X-Error-Message": "User Access Token is expired"})
        elif files is None:
            self.begin(hub.status_of_others, 0)
        elif not revision_and_file:
            listing = json.dumps({"id": name, "siblings": [{"rfilename": f} for f in files]})
            self.begin(200, len(listing))
            self.wfile.write(listing.encode())
        elif name in hub.gated and token is None:
            self.begin(403, 0, {"X-Error-Code": "GatedRepo"})
        else:
            self.send_file(files[revision_and_file.partition("/")[2]])

    do_HEAD = do_GET

    def send_file(self, file):
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(bytes(file)).hexdigest()}
        self.begin(200, self.server.claimed_size or file.stat().st_size, headers)
        if self.command == "HEAD":
            return
        with file.open("rb") as content, suppress(ConnectionError):
            if self.server.stall:
                self.wfile.write(content.read(file.stat().st_size // 2))
                self.server.wait_until_stopped()
            else:
                shutil.copyfileobj(content, self.wfile)

    def begin(self, status, size, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": size, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *args):
        pass
