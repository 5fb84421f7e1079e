"""A relay on loopback between `night` and a test's forge. It records each call, and fails when told to."""

import contextlib
import hashlib
import http.client
import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_PASSED_BACK = ("content-type", "link", "location", "x-total-count")


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object
    headers: dict
    status: int = 0

    def __str__(self):
        return f"{self.method} {self.path}"


class Front:
    """`prefix` is cut from each path. With `etags` it answers conditional requests, as GitHub does."""

    def __init__(self, port, prefix="", etags=False):
        self.calls, self._rules = [], []
        self.after = lambda call: None  # once the forge has acted on a call, and before `night` hears so
        self._port, self._prefix, self._etags = port, prefix, etags
        front = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                with contextlib.suppress(ConnectionError):  # some tests kill the caller
                    front._answer(self)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def on(self, pattern, respond):
        """For calls whose `METHOD /path` matches: `respond(call, forward)` gives (status, body, headers).

        `forward()` gives the forge's own answer. None hangs up. The latest rule wins; returns its undoing.
        """
        self._rules.insert(0, rule := (pattern, respond))
        return lambda: self._rules.remove(rule)

    def fail(self, pattern, status, body=None, headers=None):
        return self.on(pattern, lambda *_: (status, body or {"message": "No"}, headers or {}))

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        sent = request.rfile.read(int(request.headers.get("content-length", 0)))
        url, headers = urlsplit(request.path), {k.lower(): v for k, v in request.headers.items()}
        path, query = url.path.removeprefix(self._prefix), dict(parse_qsl(url.query))
        self.calls.append(call := Call(request.command, path, query, json.loads(sent or "null"), headers))

        def forward(**more):
            return self._forward(call, "&".join([*(f"{k}={v}" for k, v in more.items()), url.query]), sent)

        respond = next((respond for pattern, respond in self._rules if re.search(pattern, str(call))), None)
        if not (answer := respond(call, forward) if respond else forward()):
            return
        call.status, body, back = answer
        self.after(call)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        if self._etags and call.method == "GET" and call.status == 200:
            back = back | {"etag": f'"{hashlib.sha256(body).hexdigest()}"'}
            if headers.get("if-none-match") == back["etag"]:
                call.status, body, back = 304, b"", {}
        request.send_response(call.status)
        for name, value in ({"content-length": len(body)} | back).items():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(body)

    def _forward(self, call, query, sent):
        kept = {
            name: call.headers[name] for name in ("authorization", "content-type") if name in call.headers
        }
        line = http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)
        try:
            line.request(call.method, f"{call.path}?{query}", sent or None, kept)
            answer = line.getresponse()
            back = {name: value for name in _PASSED_BACK if (value := answer.getheader(name))}
            return answer.status, answer.read(), back
        finally:
            line.close()
