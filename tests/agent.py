"""The in-process agent: what `claude -p` would do, played inside the runner in a few milliseconds.

Only the CLI's process is replaced. This asks the scripted model, runs its commands in the runner's own
sandbox, and writes the stream and the transcript, which the real adapter then reads, prices and recovers.
It has no tool but the shell, no guard and no subagents, and it dies with its runner, as in a power cut.
"""

import contextvars
import http.client
import io
import json
import os
import re
import select
import socket
import sys
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from ops import probe
from ops.agents import AGENTS
from ops.machine import process, supervising
from ops.rehearsal.model import Turn
from ops.sandbox.command import run_fenced

# What the pinned CLI means by each.
_MODELS = {"sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6", "haiku": "claude-haiku-4-5"}
_ERRORS = {401: "authentication_failed", 429: "rate_limit", 500: "server_error", 529: "overloaded"}
_request = contextvars.ContextVar("request")


def install(patch):
    """Put this agent in the place of Claude Code. It has no fence of its own to prove."""
    run, supervise, ensure_proved = AGENTS["claude"].run, supervising.supervise, probe.ensure_proved

    def run_noting_the_request(request, watch):
        _request.set(request)
        return run(request, watch)

    def supervise_or_play(argv, **options):
        if argv[0] == os.environ.get("CLAUDE_BIN") and "--input-format" in argv:
            return _Run(_request.get(), argv, **options).play()
        return supervise(argv, **options)

    def proved(*_, **__):
        return None

    patch.setattr(AGENTS["claude"], "run", run_noting_the_request)
    for real, played in ((supervise, supervise_or_play), (ensure_proved, proved)):
        for name, module in list(sys.modules.items()):
            if name.startswith("ops.") and vars(module).get(real.__name__) is real:
                patch.setattr(module, real.__name__, played)


class _Stopped(Exception):
    pass


class _Run:
    def __init__(self, request, argv, *, cwd, env, stdin, output, errors, seconds, watch):
        self.request, self.cwd, self.env, self.stream, self.watch = request, cwd, env, output, watch
        self.began, self.began_wall, self.seconds = time.monotonic(), time.time(), seconds
        self.prompt = json.loads(stdin.read_text())["message"]["content"]
        asked = next(word for word in argv if word.startswith("--model=")).removeprefix("--model=")
        self.model = _MODELS.get(asked, asked)
        self.config = Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        if "--resume" in argv:
            self.transcript = Path(argv[argv.index("--resume") + 1])
        else:
            project = re.sub(r"\W", "-", str(cwd))[-200:]  # one each: the runner removes it once it is empty
            self.transcript = self.config / f"projects/{project}/{argv[argv.index('--session-id') + 1]}.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        for file in (self.transcript, output, errors):
            file.touch()
        rows = list(map(json.loads, self.transcript.read_text().splitlines()))
        self.messages = [row["message"] for row in rows if "message" in row]
        stated = [{}, *(row["modelUsage"] for row in rows if row["type"] == "cost-state")][-1]
        self.used = defaultdict(Counter, {model: Counter(use) for model, use in stated.items()})
        self.carried = self._total_usd()

    def play(self):
        source = "ANTHROPIC_API_KEY" if "ANTHROPIC_API_KEY" in self.env else "none"
        self._emit(type="system", subtype="init", apiKeySource=source)
        stopped = None
        try:
            result = self._converse()
        except _Stopped as stop:
            stopped, result = stop.args[0], _failure("aborted_streaming")
        self._emit(type="result", total_cost_usd=self._total_usd(), modelUsage=self.used, **result)
        stated = {"totalCostUSD": self._total_usd(), "modelUsage": self.used}
        _append(self.transcript, type="cost-state", sessionId=self.transcript.stem, **stated)
        awake = time.monotonic() - self.began
        slept = time.time() - self.began_wall - awake
        return supervising.Ended(int("is_error" in result), stopped, awake, slept if slept > 30 else 0)

    def _converse(self):
        self._say({"role": "user", "content": self.prompt})
        if not (login := self._login()):
            return self._refused("authentication_failed", "Not logged in · Please run /login")
        while True:
            status, message = self._ask_with_retries(login)
            if status != 200:
                return self._refused(_ERRORS.get(status, "unknown"), f"API Error: {status} {message}")
            self._say(message)
            self.used[message["model"]].update(_use_of(message))
            calls = [block for block in message["content"] if block["type"] == "tool_use"]
            if calls:
                self._say({"role": "user", "content": list(map(self._call, calls))})
            if self._total_usd() - self.carried >= self.request.budget_usd:
                return _failure("budget_exhausted", "Reached the maximum budget")
            if answers := [call["input"] for call in calls if call["name"] == "StructuredOutput"]:
                return {"structured_output": answers[-1]}
            if not calls:
                return {}

    def _total_usd(self):
        return sum(use["costUSD"] for use in self.used.values())

    def _login(self):
        stored = self.config / ".credentials.json"
        own = stored.exists() and json.loads(stored.read_text())["claudeAiOauth"]["accessToken"]
        return self.env.get("ANTHROPIC_API_KEY") or self.env.get("CLAUDE_CODE_OAUTH_TOKEN") or own

    def _ask_with_retries(self, login):
        for retries_left in range(int(self.env.get("CLAUDE_CODE_MAX_RETRIES", 10)), -1, -1):
            status, headers, body = self._ask(login)
            if quota := _quota(headers):
                self._emit(type="rate_limit_event", rate_limit_info=quota)
            if status not in _ERRORS or not retries_left or (quota and quota["status"] == "rejected"):
                break
            self._emit(type="system", subtype="api_retry", error=_ERRORS[status], error_status=status)
        return status, body

    def _ask(self, login):
        """Over a bare socket, so that the watch is asked while the model is silent."""
        self._look()
        body = {"model": self.model, "messages": self.messages, "metadata": {"user_id": self.transcript.stem}}
        sent, address, got = json.dumps(body), urlsplit(self.env["ANTHROPIC_BASE_URL"]), b""
        head = f"POST /v1/messages HTTP/1.0\r\nx-api-key: {login}\r\ncontent-length: {len(sent)}\r\n\r\n"
        with socket.create_connection((address.hostname, address.port)) as line:
            line.sendall((head + sent).encode())
            while True:
                if not select.select([line], [], [], 0.05)[0]:
                    self._look()
                elif more := line.recv(2**16):
                    got += more
                else:
                    break
        reply = io.BytesIO(got)
        return int(reply.readline().split()[1]), http.client.parse_headers(reply), json.load(reply)

    def _call(self, call):
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "", "is_error": False}
        if call["name"] == "StructuredOutput":
            return result
        assert call["name"] == "Bash", f"Only a real CLI has {call['name']}: mark this test `slow`."
        if not self.request.site:
            return result | {"content": "No such tool available: Bash", "is_error": True}
        output, seconds = self.stream.with_name("command.log"), int(self.env["BASH_MAX_TIMEOUT_MS"]) / 1000
        command = call["input"]["command"]
        ended = run_fenced(self.request.site, command, seconds=seconds, output=output, watch=self._look)
        printed = process.tail(output, 30_000).strip()
        output.unlink()
        if ended.exit_code:
            return result | {"content": f"Exit code {ended.exit_code}\n{printed}", "is_error": True}
        return result | {"content": printed}

    def _look(self):
        if reason := "timeout" if time.monotonic() - self.began > self.seconds else self.watch():
            raise _Stopped(reason)

    def _refused(self, error, said):
        self._emit(type="assistant", error=error, message={"model": "<synthetic>", "content": []})
        return _failure("api_error", said)

    def _say(self, message):
        self.messages.append(message)
        row = {"type": message["role"], "message": message, "timestamp": datetime.now(UTC).isoformat()}
        _append(self.transcript, sessionId=self.transcript.stem, cwd=str(self.cwd), **row)
        self._emit(**row)

    def _emit(self, **event):
        _append(self.stream, session_id=self.transcript.stem, **event)


def _append(file, **row):
    with file.open("a") as lines:
        lines.write(json.dumps(row, separators=(",", ":")) + "\n")


def _failure(reason, said=""):
    return {"is_error": True, "terminal_reason": reason, "result": said}


def _use_of(message):
    """At the rate by which the script turned dollars into tokens. Input costs a fifth of output."""
    read, written = message["usage"]["input_tokens"], message["usage"]["output_tokens"]
    usd = 1000 * (written + read / 5) / Turn(usd=1000).tokens(message["model"]).output
    return {"inputTokens": read, "outputTokens": written, "costUSD": usd}


def _quota(headers):
    def field(name):
        return headers[f"anthropic-ratelimit-unified-{name}"]

    if not field("status"):
        return None
    windows = {
        name: {"utilization": float(field(f"{span}-utilization")), "resetsAt": int(field(f"{span}-reset"))}
        for name, span in (("five_hour", "5h"), ("seven_day", "7d"))
        if field(f"{span}-utilization")
    }
    return {
        "status": field("status"),
        "isUsingOverage": field("overage-status") == "allowed",
        "rateLimitType": field("representative-claim"),
        "resetsAt": field("reset") and int(field("reset")),
        "unifiedWindows": windows,
    }
