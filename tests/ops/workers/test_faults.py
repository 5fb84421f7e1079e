"""The promises across the wire: real workers on the real CLI, each in a network namespace of its own."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import threading

import psutil
import pytest

from ops.rehearsal.model import Turn, closing
from pm.job import Job
from pm.records import Charge
from tests.workers import Cluster
from tests.world import kill, order, wait_for


class Apart:
    """A worker with no network but three relays: to the scheduler, from it, and to the model."""

    def __init__(self, cluster, name, sockets):
        self.cluster, self.name = cluster, name
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

        def relay(port, *, listens):
            file, tcp = f"{sockets}/{name}-{port}", f"{port},bind=127.0.0.1,reuseaddr,fork"
            if listens:
                return f"socat TCP-LISTEN:{tcp} UNIX-CONNECT:{file}"
            return f"socat UNIX-LISTEN:{file},unlink-early,fork TCP:127.0.0.1:{port}"

        model = cluster.world.model.server_port
        self.inside = [
            relay(cluster.port, listens=True),
            relay(model, listens=True),
            relay(self.port, listens=False),
        ]
        self.to_the_model = self._relays(relay(model, listens=False))
        self.to_the_scheduler = self._relays(
            relay(cluster.port, listens=False), relay(self.port, listens=True)
        )
        self.start()

    def _relays(self, *commands):
        script = " & ".join([*commands, "wait"])
        return subprocess.Popen(["sh", "-c", script], process_group=0, stderr=subprocess.DEVNULL)

    def start(self):
        flags = f"--scheduler {self.cluster.address} --name {self.name} --slots 1 --port {self.port}"
        worker = f"exec night worker {flags}"
        script = " 2>/dev/null & ".join([*self.inside, worker])
        apart = ("--dev-bind", "/", "/", "--unshare-net", "sh", "-c", script)
        self.process = self.cluster.world.start(*apart, program="bwrap", **self.cluster.machine(self.name))

    def has_joined(self):
        assert "has joined" in self.process.stdout.readline(), self.process.communicate()

    def cut_off(self, cut=True):
        """Nothing gets through, and nobody is told."""
        os.killpg(self.to_the_scheduler.pid, signal.SIGSTOP if cut else signal.SIGCONT)

    def agents(self):
        with contextlib.suppress(psutil.Error):
            return [each for each in self.process.children(recursive=True) if "stream-json" in each.cmdline()]
        return [None]  # one has just ended: look again

    def close(self):
        kill_all(self.process)
        for relays in (self.to_the_model, self.to_the_scheduler):
            os.killpg(relays.pid, signal.SIGKILL)
            relays.wait()


def kill_all(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        kill([process, *process.children(recursive=True)])
    process.communicate(timeout=60)


class Scene:
    def __init__(self, world, cluster, workers):
        self.world, self.cluster, self.workers = world, cluster, workers

    def begin(self, key, patience):
        """A night whose agent has made a file, and waits for the model. Gives its worker, then the other."""
        self.key, self.go_on, waits = key, threading.Event(), threading.Event()
        self.world.charter(worker_timeout_seconds=patience)
        self.world.orders(order(key))
        held = Turn(run="true", when=lambda: waits.set() or self.go_on.wait(120))
        self.world.script(key, Turn(run=f"echo begun >> {key}", usd=0.25), held)
        self.night = self.world.start("run")
        assert waits.wait(90)
        return sorted(self.workers, key=lambda each: each.name != self.world.logbook.latest(Job).worker)

    def spends_for_ever(self, worker):
        self.world.script(self.key, Turn(run="sleep 1", usd=0.01, repeat=True, login=f"key-of-{worker.name}"))
        self.go_on.set()

    def finishes(self, worker):
        login = f"key-of-{worker.name}"
        self.world.script(
            self.key, Turn(run=f"echo {worker.name} >> {self.key}", login=login), Turn(closing(), login=login)
        )

    def has_landed_once(self, lines, bases):
        assert self.night.wait(120) == 0, self.night.communicate()
        assert self.world.landed().count(self.key) == 1
        assert self.world.git("show", f"night/2027-03-10:{self.key}").split() == lines
        charges = [each for each in self.world.logbook.select(Charge) if each.key == self.key]
        assert [each.basis for each in charges] == bases
        assert all(each.cost_usd == 2 for each in charges if each.basis == "unknown")
        assert not any(worker.agents() for worker in self.workers if worker.process.poll() is None)


@pytest.fixture
def scene(world, tmp_path):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(
            contextlib.closing(Cluster(world, tmp_path / "machines", job_budget_usd=2))
        )
        sockets = stack.enter_context(tempfile.TemporaryDirectory())
        workers = [
            stack.enter_context(contextlib.closing(Apart(cluster, name, sockets))) for name in ("one", "two")
        ]
        for worker in workers:
            worker.has_joined()
        yield Scene(world, cluster, workers)


@pytest.mark.slow
@pytest.mark.linux("network namespaces")
def test_nothing_is_lost_doubled_uncounted_or_left_spending(world, scene):
    # The scheduler is restarted, and the agent never notices.
    own, other = scene.begin("N-1", patience=60)
    scene.cluster.scheduler.kill()
    scene.cluster.scheduler.wait(30)
    scene.finishes(own)
    scene.go_on.set()
    scene.cluster.start_scheduler()
    scene.has_landed_once(["begun", own.name], ["reported"])
    for worker in scene.workers:
        worker.has_joined()

    # The runner is killed. Its agent stops, and the next run goes on in the same copy.
    own, other = scene.begin("N-2", patience=6)
    scene.spends_for_ever(own)
    wait_for(lambda: (world.logbook.latest(Job).running_usd or 0) >= 0.25)
    kill_all(scene.night)
    wait_for(lambda: not own.agents())
    assert f"still on {own.name}" in world.night("accept", "N-2", exits=1).stderr
    world.model._turns.clear()
    scene.finishes(own)
    scene.night = world.start("run")
    scene.has_landed_once(["begun", own.name], ["unknown", "reported"])

    # A partition. The agent has stopped before another begins, and its worker's late result changes nothing.
    own, other = scene.begin("N-3", patience=6)
    still_running = []
    world.script(
        "N-3", Turn(run="true", login=f"key-of-{other.name}", when=lambda: still_running.append(own.agents()))
    )
    scene.spends_for_ever(own)
    scene.finishes(other)
    own.cut_off()
    wait_for(lambda: still_running)
    own.cut_off(False)
    scene.has_landed_once([other.name], ["unknown", "reported"])
    assert still_running == [[]]

    # A worker is killed.
    own, other = scene.begin("N-4", patience=6)
    kill_all(own.process)
    scene.go_on.set()
    scene.finishes(other)
    scene.has_landed_once([other.name], ["unknown", "reported"])
    assert f"It was cut off on {own.name}, and went on." in world.read("REPORT.md")
