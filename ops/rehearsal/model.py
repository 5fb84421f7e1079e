"""A scripted model on loopback. One script drives either real CLI.

    with ScriptedModel() as model:
        model.script("Fix the parser", Turn(run="echo fixed > parser.py"), Turn(closing()))
        ...  # start a night with `model.environment(folder)`, and `PASSED` in its charter's `pass_env`

A request uses up the next turn of the first script that matches its conversation and has one left.
With none left the model says a few words, which is all that the canary needs.
"""

import contextlib
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from ops.agents import CLIS
from ops.rehearsal import messages_api, responses_api
from ops.rehearsal.turns import ModelRequest, Reply, Turn, closing

__all__ = ["KEY", "PASSED", "TOKEN", "ScriptedModel", "Turn", "closing"]

KEY, TOKEN = "made-up-key", "made-up-token"
PASSED = tuple(name for cli in CLIS for name in cli.scripted_variables)
"""What a charter's `pass_env` must list for a rehearsal. Logins reach the CLIs without it."""

_APIS = {
    "/v1/messages": (messages_api.parse_request, messages_api.reply),
    "/v1/responses": (responses_api.parse_request, responses_api.reply),
}


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[ModelRequest] = []
        self.closed = threading.Event()
        self._turns: list[tuple[Callable[[ModelRequest], bool], Turn]] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()

    def script(self, match: str, *turns: Turn) -> None:
        """Queue `turns` for conversations whose first user message contains `match`."""
        self.queue(lambda request: match in request.opening, turns)

    def queue(self, fits: Callable[[ModelRequest], bool], turns: tuple[Turn, ...]) -> None:
        with self._lock:
            self._turns += [(fits, turn) for turn in turns]

    def environment(self, folder: Path, billing: Literal["api", "plan"] = "api") -> dict[str, str]:
        """The variables that point both CLIs here, with made-up logins and config under `folder`."""
        env, plan = {}, billing == "plan"
        for cli in CLIS:
            (folder / cli.name).mkdir(parents=True, exist_ok=True)
            env[cli.config_variable] = str(folder / cli.name)
            env |= cli.made_up_login(self.url, folder / cli.name, TOKEN if plan else KEY, plan)
        return env

    def next_turn(self, request: ModelRequest) -> Turn:
        with self._lock:
            self.requests.append(request)
            for index, (fits, turn) in enumerate(self._turns):
                if fits(request) and turn.login in (None, request.login):
                    if not turn.repeat:
                        del self._turns[index]
                    return turn
        return Turn("Ready.")


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        self._send(Reply(404, {}, {}))

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        if (path := urlsplit(self.path).path) == "/token":  # a made-up login cannot be refreshed
            return self._send(Reply(401, {}, {"error": {"code": "refresh_token_expired"}}))
        if path not in _APIS:
            return self.do_GET()
        parse, reply = _APIS[path]
        login = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        request = parse(json.loads(sent), login)
        turn = self.server.next_turn(request)
        if turn.when:
            turn.when()
        self.server.closed.wait(turn.delay)
        return self._send(reply(turn, request.body), turn.stall)

    def _send(self, reply: Reply, stall: float = 0) -> None:
        events = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in reply.events]
        before, after = (events[0], "".join(events[1:])) if events else ("", json.dumps(reply.body))
        kind = "text/event-stream" if events else "application/json"
        with contextlib.suppress(ConnectionError):  # some scripts are there to make the CLI hang up
            self.send_response(reply.status)
            for name, value in {"content-type": kind, **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(before.encode())
            self.server.closed.wait(stall)
            self.wfile.write(after.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests off stderr."""
