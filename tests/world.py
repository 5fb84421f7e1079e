"""A workspace, a repository and a scripted model, driven as a person would: through the `night` command.

With `forked`, commands are forks (tests/forks.py). The agent runs inside them (tests/agent.py), unless
`real_agents`.
"""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import psutil
import yaml

from ops.rehearsal.model import PASSED, Turn, closing
from pm.logbook import Logbook
from pm.workspace import Workspace
from tests import forks

DATE = "2027-03-10"
BRANCH = f"night/{DATE}"
_IDENTITY = {f"GIT_{who}_{what}": "person" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def git(repo, *args):
    done = subprocess.run(
        ["git", "-c", "gc.auto=0", "-C", repo, *args],
        capture_output=True,
        text=True,
        env=os.environ | _IDENTITY,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(repo, files, message="The person's work"):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", message)
    return git(repo, "rev-parse", "HEAD")


def make_repo(path, files=None):
    path.mkdir(parents=True)
    git(path, "init", "-qb", "main")
    commit(path, files or {"README.md": "An app.\n", ".gitignore": "ignored/\n.env\n"})
    return path


def order(key, title=None, **fields):
    """An order's markdown. Fields are named as in `check="true"`."""
    required = {"definition_of_done": "It works.", "out_of_scope": "The rest.", "if_blocked": "Stop."}
    lines = [
        f"  - {name.replace('_', ' ').capitalize()}: {value}"
        for name, value in (required | fields).items()
        if value is not None
    ]
    return "\n".join([f"- [ ] {key} {title or f'Do the work of {key}'}".replace("]  ", "] "), *lines]) + "\n"


def wait_for(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, processes))


def kill(processes):
    """One may end by itself when another is killed."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


class World:
    def __init__(self, folder, model, billing="api", forked=False, real_agents=False):
        self.model, self.forked, self.real_agents = model, forked, real_agents
        self.repo = make_repo(folder / "code/app")
        self.home = folder / "night"
        (self.home / "pm").mkdir(parents=True)
        self.env = model.environment(folder / "logins", billing) | {"NIGHT_HOME": str(self.home), "TZ": "UTC"}
        self.dials = {"billing": billing, "judge": "off", "notify": "off", "pass_env": list(PASSED)}
        self.app = {"path": str(self.repo), "base": "main"}
        self.started = []
        self.on(DATE)
        self.charter()

    def on(self, date, time="23:00"):
        self.env["NIGHT_NOW"] = f"{date}T{time}:00+00:00"

    def charter(self, prose="", app=None, **dials):
        """Change dials, and with `app` the repository's."""
        self.app |= app or {}
        self.dials |= dials
        front = yaml.safe_dump({"repos": {"app": self.app}} | self.dials, allow_unicode=True)
        (self.home / "pm/CHARTER.md").write_text(f"---\n{front}---\n{prose}\n")

    def orders(self, *orders):
        (self.home / "pm/ORDERS.md").write_text("## Tonight\n\n" + "".join(orders))

    def script(self, key, *turns):
        self.model.script(f"# Job {key}:", *turns)

    def does(self, key, command, **report):
        """One attempt at `key`: the agent runs `command`, and reports."""
        self.script(key, *self.turns(command, **report))

    @staticmethod
    def turns(command, **report):
        return Turn(run=command), Turn(closing(**report))

    def prompts(self, key):
        return self.model.prompts(f"# Job {key}:")

    def start(self, *args, program="night", **env):
        env = os.environ | self.env | env
        if self.forked and program == "night":
            process = forks.Command(args, env, real_agents=self.real_agents)
        else:
            piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = psutil.Popen([program, *map(str, args)], env=env, text=True, **piped)
        self.started.append(process)
        return process

    def night(self, *args, exits=0, **env):
        """Run `night`, and insist on its exit code unless `exits` is None."""
        process = self.start(*args, **env)
        out, err = process.communicate(timeout=400)
        log = self.home / ".night/logs/run.log"
        said = out + err + (log.read_text() if log.exists() else "")
        assert "Traceback" not in said, said
        assert exits in (None, process.returncode), said
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, exits=0, **env):
        return json.loads(self.night(*args, "--json", exits=exits, **env).stdout)

    def run(self, exits=0, **env):
        """A night's JSON, with its jobs by key."""
        night = self.json("run", exits=exits, **env)
        return night | {"jobs": {job["id"]: job for job in night["jobs"]}}

    def skipped(self, exits=0):
        return {skip["id"]: skip for skip in self.json("tonight", exits=exits)["skipped"]}

    def git(self, *args):
        return git(self.repo, *args)

    def files(self, ref=BRANCH):
        return self.git("ls-tree", "-r", "--name-only", ref).splitlines()

    def landed(self, ref=BRANCH):
        """The keys of the jobs on a branch and not on main, oldest first."""
        return self.git(
            "log", "--reverse", "--format=%(trailers:key=Night-Job,valueonly)", f"main..{ref}"
        ).split()

    def read(self, path):
        return (self.home / path).read_text()

    @property
    def logbook(self):
        return Logbook(Workspace(self.home))

    def close(self):
        for process in alive(self.started):
            process.terminate()
            process.communicate(timeout=60)


def fingerprint(folder: Path):
    """Every file's bytes and mode, but for what a night may add to a repository."""
    ours = (".git/objects/", ".git/refs/night/", ".git/refs/heads/night/", ".git/logs/refs/heads/night/")
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    return {
        name: (file.read_bytes(), file.stat().st_mode)
        for name, file in files.items()
        if not name.startswith(ours)
    }
