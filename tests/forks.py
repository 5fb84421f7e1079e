"""`night` without starting Python: each command is a fork of one process that has imported everything.

A fork has its own variables, signals and exit code, and can be killed. Its agent is tests/agent.py,
unless it is asked for the real ones.
Where `night` would start Python again, for a night's stages or a poll's night, it forks too.
"""

import atexit
import concurrent.futures.thread
import contextlib
import functools
import gc
import importlib
import json
import os
import pkgutil
import re
import select
import shlex
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import urllib.request
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import jinja2
import msgspec
import psutil
import pytest

_NIGHT = [sys.executable, "-I", "-m", "ops"]
_ROOMS = ("graph", "fence", "pm", "health", "ops")
# macOS otherwise aborts a fork that first uses a system library.
_SERVERS_VARIABLES = {"LANG": "C.UTF-8", "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
_LOADED_LATE = ("encodings.idna", "httpcore2", "markdown_it")  # what many forks need; each costs them all
_PLAYED_AGENT = pytest.MonkeyPatch()


class Command(psutil.Process):
    """A running `night`, used like a `psutil.Popen` with piped text output."""

    def __init__(self, args, env, cwd=None, *, real_agents=False):
        self.returncode = None
        (out, its_out), (err, its_err), (ours, its) = os.pipe(), os.pipe(), socket.socketpair()
        its_in = os.open(os.devnull, os.O_RDONLY)
        theirs = [its_in, its_out, its_err, its.detach()]
        socket.send_fds(_server(), [b"!"], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        request = [list(map(str, args)), env, str(cwd or Path.cwd()), real_agents]
        ours.sendall(json.dumps(request).encode() + b"\n")
        news = os.fdopen(ours.detach())
        pid = news.readline()
        assert pid, "the process that forks `night` is gone; see its stderr"
        super().__init__(int(pid))
        os.write(news.fileno(), b"\n")  # only now may it start, and so end
        readers, self._first_line = ThreadPoolExecutor(3), Future()
        self._code = readers.submit(_drain, news)
        self._printed = readers.submit(self._read, os.fdopen(out)), readers.submit(_drain, os.fdopen(err))
        readers.shutdown(wait=False)

    def first_line(self):
        """Of its stdout, as soon as it is there."""
        return self._first_line.result(90)

    def _read(self, stdout):
        self._first_line.set_result(stdout.readline())
        return self.first_line() + _drain(stdout)

    def poll(self):
        return self.wait() if self._code.done() else None

    def wait(self, timeout=None):
        self.returncode = int(self._code.result(timeout))
        return self.returncode

    def communicate(self, timeout=None):
        self.wait(timeout)
        return tuple(text.result(timeout) for text in self._printed)


def _drain(file):
    with file:
        return file.read()


@functools.cache
def _server():
    """Started from nothing, since a fork of pytest would inherit its threads and its patches."""
    ours, its = socket.socketpair()
    root = str(Path(__file__).parent.parent)
    program = f"import sys; sys.path.insert(0, {root!r}); import tests.forks; tests.forks.serve()"
    with its:
        argv = [sys.executable, "-I", "-c", program]
        server = subprocess.Popen(argv, stdin=its, env=_SERVERS_VARIABLES, cwd="/")
    atexit.register(server.wait)
    atexit.register(ours.close)  # which comes first, and ends it
    return ours


def serve():
    """Fork a `night` for each request on stdin, until the tests end. Tell its pid, and then its exit code."""
    requests, lines = socket.socket(fileno=0), {}
    with templates_compiled_once(), _patterns_compiled_once() as learn_patterns:
        _warm_up()
        woken, waker = socket.socketpair()
        waker.setblocking(False)
        signal.set_wakeup_fd(waker.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while True:
            if woken in select.select([requests, woken], [], [])[0]:
                woken.recv(4096)
                while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    with lines.pop(ended[0]) as line:
                        _tell(line, os.waitstatus_to_exitcode(ended[1]))
            elif descriptors := socket.recv_fds(requests, 1, 4)[1]:
                learn_patterns()
                standard, line = descriptors[:3], socket.socket(fileno=descriptors[3])
                lines[pid := _fork(functools.partial(_answer, standard, line))] = line
                for descriptor in standard:
                    os.close(descriptor)
                _tell(line, pid)
            else:
                return


def _tell(line, number):
    with contextlib.suppress(ConnectionError):  # its test is over
        line.sendall(b"%d\n" % number)


@contextlib.contextmanager
def _patterns_compiled_once():
    """A fork notes each regular expression that it compiles. What this yields has them ready for the next."""
    real = re._compile
    with tempfile.NamedTemporaryFile("rb") as notes:

        @functools.cache
        def noting(pattern, flags):
            compiled = real(pattern, flags)
            if isinstance(pattern, str):
                with contextlib.suppress(OSError), Path(notes.name).open("a") as file:
                    file.write(json.dumps([pattern, flags]) + "\n")
            return compiled

        def learn():
            for note in notes.readlines():
                with contextlib.suppress(ValueError):  # it is still being written
                    noting(*json.loads(note))

        with mock.patch.object(re, "_compile", noting):
            yield learn


@contextlib.contextmanager
def templates_compiled_once():
    """Compiling the report's templates is otherwise half of what a short command costs."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        cache = jinja2.FileSystemBytecodeCache(folder)
        caching = functools.partialmethod(jinja2.Environment.__init__, bytecode_cache=cache)
        patch.setattr(jinja2.Environment, "__init__", caching)
        yield


def never_wait_for_the_disk(patch):
    """A killed process loses nothing by this, and no test cuts the power."""
    from ops.git import objects

    patch.setattr(os, "fsync", lambda descriptor: None)
    patch.setattr(sqlite3, "connect", functools.partial(sqlite3.connect, factory=_Connection))
    patch.setattr(objects, "_CONFIG", objects._CONFIG.replace("fsync = objects", "fsync = none"))


def _warm_up():
    # Asking macOS for its own proxies crashes a fork. Elsewhere these are the same already.
    urllib.request.getproxies = urllib.request.getproxies_environment
    urllib.request.proxy_bypass = urllib.request.proxy_bypass_environment

    from fence import credentials
    from health.prices import Tokens, price
    from tests import agent

    for room in map(importlib.import_module, _ROOMS):
        for module in pkgutil.walk_packages(room.__path__, f"{room.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    for name in _LOADED_LATE:
        importlib.import_module(name)
    # Each of these builds its tables on first use.
    price("claude-sonnet-5-5", Tokens(output=1))
    credentials._patterns()
    _rehearse()
    jinja2.Environment(trim_blocks=True, lstrip_blocks=True).from_string("{{ 1 }}")
    agent.install(_PLAYED_AGENT)
    patch = pytest.MonkeyPatch()
    patch.setattr(psutil, "Popen", functools.partial(_start, psutil.Popen))
    never_wait_for_the_disk(patch)
    gc.freeze()


def _rehearse():
    """Read a book and write its reports, so that no fork compiles those patterns, types and templates."""
    from health.assessment import Assessment
    from ops import desk
    from ops.agents.environment import inherited
    from pm.job import Job
    from pm.records import Branch, Charge, Event, Run
    from pm.workspace import Workspace
    from tests.world import order

    for kind in (Assessment, Branch, Charge, Event, Job, Run):
        msgspec.json.Decoder(kind)
    inherited()
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, HOME=folder):
        workspace = Workspace(Path(folder))
        workspace.charter.parent.mkdir()
        dials = "billing: api\njudge: off\nnotify: off\npass_env: [A]\nattempts: 1\njob_budget_usd: 1"
        workspace.charter.write_text(f"---\n{dials}\nrepos:\n  app: {{path: app, base: main}}\n---\n")
        workspace.orders.write_text(f"## Tonight\n\n{order('N-1', check='true')}{order('N-2', needs='N-1')}")
        desk.refresh(workspace)
    gc.collect()  # which closes the logbook


class _Connection(sqlite3.Connection):
    """SQLite believes that it holds the locks of any connection it knows, but a fork inherits no locks."""

    _made = weakref.WeakSet()

    def __init__(self, *args, **options):
        super().__init__(*args, **options | {"check_same_thread": False})
        self._made.add(self)
        with contextlib.suppress(sqlite3.DatabaseError):  # it may be damaged on purpose
            self.execute("PRAGMA synchronous = OFF")

    @classmethod
    def close_all(cls):
        for connection in list(cls._made):
            connection.close()


def _answer(standard, line):
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with line.makefile() as test:
        args, env, cwd, real_agents = json.loads(test.readline())
        test.readline()
    _enter(standard, env, cwd)
    if real_agents:
        _PLAYED_AGENT.undo()
    return _night(args)


def _start(popen, argv, **options):
    """`psutil.Popen`, but a fork for the two ways in which `night` starts itself."""
    words = list(map(str, argv))
    if words[-1].endswith("run-night.sh"):
        return _Child(functools.partial(_play, Path(words[-1])), **options)
    if words[3:7] == _NIGHT:  # after `sh tether.sh INPUT`
        return _Child(functools.partial(_tethered, words[7:]), **options)
    return popen(argv, **options)


class _Child(psutil.Process):
    def __init__(self, body, *, env, stdout, stderr, cwd=".", pass_fds=(), start_new_session=False, **_):
        its_in, ours = os.pipe()

        def child():
            os.setsid() if start_new_session else os.setpgid(0, 0)
            _enter((its_in, stdout.fileno(), stderr.fileno()), env, cwd, pass_fds)
            return body()

        super().__init__(_fork(child))
        os.close(its_in)
        self.stdin = os.fdopen(ours, "wb")

    def communicate(self):
        self.stdin.close()
        self.wait()


def _play(script):
    """Do what run-night.sh does: each of its `stage` lines in a process, whatever signals come."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    code = 0
    for line in script.read_text().splitlines():
        if line.startswith("stage "):
            args = shlex.split(line.replace("$?", str(code)), comments=True)
            code = _exit_code(_fork(functools.partial(_night, args)))
            code = code if code >= 0 else 128 - code
    return code


def _tethered(args):
    """Do what tether.sh does: interrupt the command when its starter is gone."""

    def await_the_end():
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=await_the_end, daemon=True).start()
    return _night(args)


def _night(args):
    from ops.cli import main

    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    sys.argv = ["night", *args]
    try:
        main()
    except SystemExit as ending:
        return ending.code
    finally:
        concurrent.futures.thread._python_exit()  # as at a real exit, or an idle pool's threads never end
        for thread in threading.enumerate():
            if not (thread.daemon or thread is threading.current_thread()):
                thread.join()
        _Connection.close_all()


def _enter(standard, env, cwd, kept=()):
    """Leave this fork with what a new program would have, and nothing else of its parent's."""
    _Connection.close_all()
    gc.freeze()  # or collecting one of the parent's files would close a number that has been used again
    for number, descriptor in enumerate(standard):
        os.dup2(descriptor, number)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, *kept}:  # noqa: PTH208
        with contextlib.suppress(OSError):  # the listing's own
            os.close(descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None


def _fork(body):
    if pid := os.fork():
        return pid
    code = 1
    try:
        code = body() or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)


def _exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
