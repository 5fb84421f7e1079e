import os
import pty
import select
import subprocess
import sys

import pytest

from tests import forks

NIGHT = [sys.executable, "-I", "-m", "ops"]


def _git(folder, *args):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", folder, *identity, *args], check=True, capture_output=True, text=True)
    return done.stdout.strip()


@pytest.fixture
def git():
    return _git


@pytest.fixture
def checkout(home):
    """A repository under the home folder, with these files committed on `main`."""

    def checkout(name="app", files=None):
        folder = home.resolve() / name
        folder.mkdir(parents=True)
        for file, text in (files or {"README": "hello"}).items():
            (folder / file).write_text(text)
        _git(folder, "init", "-q", "-b", "main")
        _git(folder, "add", ".")
        _git(folder, "commit", "-qm", "Start")
        return folder

    return checkout


@pytest.fixture
def night(home):
    def night(*args):
        command = forks.Command(args, dict(os.environ), home)
        printed = command.communicate(120)
        return subprocess.CompletedProcess(args, command.returncode, *printed)

    return night


@pytest.fixture
def converse(home):
    """Run `night` on a terminal, giving each answer once its question shows. Returns the screen."""

    def converse(args, *turns):
        ours, theirs = pty.openpty()
        process = subprocess.Popen([*NIGHT, *args], cwd=home, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        screen, seen, turns = "", 0, list(turns)
        try:
            while select.select([ours], [], [], 120)[0] and (chunk := _read(ours)):
                screen += chunk.decode(errors="replace")
                if turns and turns[0][0] in screen[seen:]:
                    seen = len(screen)
                    os.write(ours, turns.pop(0)[1].encode() + b"\n")
            assert (turns, process.wait(10)) == ([], 0), screen
        finally:
            process.kill()
            os.close(ours)
        return screen

    return converse


def _read(terminal):
    try:
        return os.read(terminal, 4096)
    except OSError:  # Linux's way of saying that the other end has closed
        return b""
