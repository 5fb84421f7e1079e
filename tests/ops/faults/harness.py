"""SIGKILL for `night`, at chosen or at seeded random moments. The stories that use it are in stories.py."""

import contextlib
import os
import re
import shutil
import signal
import threading
import time
from collections import Counter, defaultdict

import psutil

from ops.rehearsal.model import Turn, closing
from pm.job import Job
from tests.models import ScriptedModel, all_said
from tests.world import alive, wait_for

RESPONSE_USD = 0.01
NOTE = "Add the second file too."
REACHES = ("command", "stage", "runner", "runner", "machine", "machine")
_NEVER = 10**9
_MOVES_A_REF = '*" update-ref "*|*" push "*|*" fetch "*|*" merge -q "*'


class SteadyModel(ScriptedModel):
    """Answers from the conversation alone, so that a kill cannot use up a turn."""

    when = None  # called as each request of a job arrives

    def next_turn(self, heard):
        self.requests.append(heard)
        if not (key := job_of(heard)):
            return Turn("Ready.")
        if heard.prompt:
            file = f"{key}.revised" if NOTE in all_said(heard) else f"{key}.txt"
            return Turn(run=f"echo {key} > {file}", usd=RESPONSE_USD, when=self.when)
        return Turn(closing(), usd=RESPONSE_USD, when=self.when)


def job_of(request):
    return (found := re.search(r"# Job (\S+):", request.opening)) and found[1]


def kill(run, reach, then=lambda: None):
    """SIGKILL the command alone, its running stage, all of the runner, or everything, as in a power cut.

    False if it had ended already. `then` is called before the wait for whatever is left to end by itself.
    """
    family, frozen = [], []
    with contextlib.suppress(psutil.NoSuchProcess):
        while fresh := [each for each in _victims(run, reach, family) if each not in frozen]:
            frozen += fresh
            _each(psutil.Process.suspend, fresh)  # so that none sees another go, or starts one more
    landed = bool(alive(frozen))
    _each(psutil.Process.kill, frozen)
    then()
    wait_for(lambda: not alive(family))  # no orphan goes on spending
    run.communicate(timeout=300)
    return landed and (run not in frozen or run.returncode == -signal.SIGKILL)


def _each(strike, processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            strike(process)


def _victims(run, reach, family):
    """`family` gains all that runs under `run` just now."""
    under, own = run.children(recursive=True), run.cmdline()
    family += under
    runner, forge = [run], []
    for each in under:
        with contextlib.suppress(psutil.NoSuchProcess):
            words = each.cmdline()
            # A fork that plays run-night.sh or a stage has its parent's command line.
            if words == own or words[1:4] == ["-I", "-m", "ops"] or "".join(words).endswith("run-night.sh"):
                runner.append(each)
            elif "receive-pack" in "".join(words[:2]):  # the far end of a push, which is another machine
                forge += [each, *each.children(recursive=True)]
    machine = [run, *(each for each in under if each not in forge)]
    return {"command": [run], "stage": runner[-1:], "runner": runner, "machine": machine}[reach]


def _git_shim(folder, action, *moments):
    """A PATH on which git does `action` after its call. Each moment is a pattern, and how many to skip."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    cases = "".join(
        f"""case "$*" in {pattern})
    {{ echo >> '{folder}/calls{number}'; }} 2>/dev/null || exit $status # inside a sandbox
    [ "$(wc -l < '{folder}/calls{number}')" -ne {skip + 1} ] ||
        {{ echo {number} >> '{folder}/met'; {action}; }}
esac
"""
        for number, (pattern, skip) in enumerate(moments)
    )
    (folder / "git").write_text(
        f"""#!/bin/sh\n'{shutil.which("git")}' "$@"; status=$?\n{cases}exit $status\n"""
    )
    (folder / "git").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def kill_at_git(world, folder, command, pattern, skip=0):
    """Run `night command`, and SIGKILL whoever has just made a git call that matches. False if none did."""
    path = _git_shim(folder, "kill -KILL $PPID", (pattern, skip))
    world.start(*command.split(), PATH=path).communicate(timeout=300)
    return (folder / "met").exists()


class Moment:
    """The first of two signs of work to have come as often as chance says. Its maker waits for `release`.

    Counting signs and not seconds finds the short steps too, on a machine of any speed. With more than two
    at once, nearly every kill would come early.
    """

    def __init__(self, world, chance, signs):
        """`signs` has those to choose from, each with the most times that it may have to come."""
        self._folder, self._released = world.home.parent / "shim", threading.Event()
        self._logbook, self._sign = world.logbook, None
        chosen = chance.sample(sorted(signs), min(2, len(signs)))
        self._left = defaultdict(lambda: _NEVER, {sign: chance.randrange(signs[sign]) for sign in chosen})
        self._last_step = self._steps() + self._left["logged step"]
        wait = f"while [ -d '{self._folder}' -a ! -e '{self._folder}/released' ]; do sleep 0.02; done"
        any_call = '*" --batch-check=%(objectname)") ;; *'  # but the one that ends only with its command
        moments = (_MOVES_A_REF, self._left["ref moved"]), (any_call, self._left["git call"])
        self.path = _git_shim(self._folder, wait, *moments)

    def _steps(self):
        return self._logbook.query("SELECT coalesce(max(id), 0) FROM events")[0][0]

    def count(self, sign):
        self._left[sign] -= 1
        if self._left[sign] == -1:
            self._sign = sign
            self._released.wait()

    def sign(self):
        """The one that has come, if any has."""
        if (met := self._folder / "met").exists():
            return "ref moved" if "0" in met.read_text() else "git call"
        return self._sign or ("logged step" if self._steps() > self._last_step else None)

    def release(self):
        (self._folder / "released").touch()
        self._released.set()


class Killer:
    """Kills commands until it has landed `wanted` kills, with at most `in_a_row` before one may finish."""

    def __init__(self, chance, wanted, in_a_row):
        self.chance, self.left, self._in_a_row = chance, wanted, in_a_row
        self.landed = Counter()  # by scenario, and by each thing that can be said of a kill
        self._moment = None

    def watch(self, model, front=None):
        """Take signs from this model, and from the relay to this forge."""

        def count(sign):
            if moment := self._moment:
                moment.count(sign)

        model.when = lambda: count("model request")
        if front:
            front.after = lambda call: count("forge read" if call.method == "GET" else "forge write")

    def kill_often(
        self, scenario, world, command, signs, *, unfinished=lambda: True, reaches=REACHES, most=99
    ):
        """Start `command()` and kill it, over and over, until it ends by itself or nothing is unfinished."""
        for _ in range(min(self.left, self._in_a_row, most)):
            if not (unfinished() and self._kill_once(scenario, world, command(), reaches, signs)):
                return

    def _kill_once(self, scenario, world, args, reaches, signs):
        reach, delay = self.chance.choice(reaches), self.chance.choice([0, self.chance.uniform(0, 0.06)])
        self._moment = moment = Moment(world, self.chance, signs)
        try:
            run = world.start(*args, PATH=moment.path)
            wait_for(lambda: run.poll() is not None or moment.sign(), 300)
            if delay:  # to land between two signs too
                moment.release()
                time.sleep(delay)
            sign, progress = moment.sign(), _progress(world.logbook)
            landed = run.poll() is None and kill(run, reach, moment.release)
        finally:
            moment.release()
        said = "".join(run.communicate(timeout=300))
        print(
            f"{scenario}: night {' '.join(args)}:",
            f"{reach}, {delay:.3f} s after a {sign}" if landed else said,
        )
        assert "Traceback" not in said, said
        if landed:
            self.left -= 1
            facts = "kills", f"at a {sign}", f"of the {reach}", f"in night {args[0]}", f"with {progress}"
            self.landed.update((scenario, fact) for fact in facts)
        return landed


def _progress(logbook):
    """Of the job that is furthest on, so that the summary shows how the kills are spread."""
    jobs = logbook.find(Job, outcome="running")
    if any(job.last_attempt and job.last_attempt.ending == "completed" for job in jobs):
        return "an agent finished"
    if jobs:
        return "an agent started" if any(job.attempts for job in jobs) else "a copy being made"
    return "no job running"
