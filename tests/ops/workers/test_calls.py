"""A call happens once, whatever becomes of the messages; and who is let in at all."""

import contextlib
import shutil
import socket
import ssl
import sys
import threading

import pytest
from msgspec.structs import replace

from ops.workers import calls
from ops.workers.calls import Calls, Message
from ops.workers.cluster import Line, Lost
from ops.workers.parcels import File, write_files
from pm.errors import NightError
from pm.workers import Worker, preferred
from tests.workers import Cluster, first_line
from tests.world import order, wait_for


def worker(name="one", slots=1):
    return Worker(
        name=name, version="", boot="boot", started=0, system="linux", slots=slots, billing="api", logins=()
    )


class Unreliable:
    """Delivers each message twice, and loses every other reply."""

    patience = 60

    def __init__(self, work):
        self.calls, self.sent = Calls("boot", 1, work), []

    def send(self, worker, message, seconds):
        self.sent.append(message)
        replies = [self.calls.advance(message) for _ in range(2)]
        return replies[0] if len(self.sent) % 2 else None


def test_a_repeated_task_starts_nothing_twice_and_loses_no_piece_or_event():
    def work(call):
        started.append(call.number)
        call.tell(b"first"), call.tell(b"second")
        return bytes(reversed(call.request))

    started, events, wire = [], [], Unreliable(work)
    line, request = Line(wire, worker(), "copy"), bytes(range(251)) * (calls.PIECE // 100)
    for _ in range(2):
        assert line.call(request, events.append) == request[::-1]
    for late in wire.sent:
        wire.calls.advance(late)
    assert len(started) == 2 and list(filter(None, events)) == [b"first", b"second"] * 2

    wire.calls = Calls("another boot", 1, work)
    with pytest.raises(Lost, match="shut down"):
        line.call(request, events.append)
    assert len(started) == 2


def test_a_message_that_was_held_up_neither_starts_a_call_nor_keeps_one_alive():
    running, ended = threading.Event(), []
    served = Calls(
        "boot", 1, lambda call: running.set() or ended.append(wait_for(call.reason_to_stop)) or b""
    )
    now = served.advance(Message(boot="boot")).clock
    message = Message(boot="boot", line="copy", call=1, echo=now, patience=2, size=1, piece=b"!")
    assert not served.advance(replace(message, echo=now - 5)).received and not running.is_set()
    wait_for(lambda: served.advance(message) and ended)
    assert running.is_set() and ended == ["worker-lost"]


def test_a_call_that_waits_for_a_slot_can_be_stopped():
    release = threading.Event()
    served = Calls("boot", 1, lambda call: (call.reason_to_stop() or str(release.wait(60))).encode())
    now = served.advance(Message(boot="boot")).clock
    first = Message(boot="boot", line="theirs", call=1, echo=now, patience=90, size=1, piece=b"!")
    served.advance(first)
    assert wait_for(lambda: served.advance(replace(first, line="ours", stop="stop")).piece, 30) == b"stop"
    release.set()


def test_a_job_waits_for_its_copy_and_prefers_its_setup():
    one, two, wide = worker("one"), worker("two"), worker("wide", 4)
    assert preferred([one, two], {"two": 1}, "two", ()) is None
    assert preferred([one, two], {}, "gone", {"two"}) == two
    assert preferred([one, two], {"two": 1}, "", {"two"}) == one
    assert preferred([worker("small", 2), wide], {"small": 1, "wide": 1}, "", ()) == wide


@pytest.mark.parametrize("name", ["../out", "link/out", "{}/out"])
def test_no_file_from_the_wire_is_written_outside_its_folder(tmp_path, name):
    files = {"link": File(bytes(tmp_path), 0o120777), name.format(tmp_path): File(b"", 0o100644)}
    with pytest.raises(NightError):
        write_files(tmp_path / "in", files)
    assert not (tmp_path / "out").exists()


ANOTHER_VERSION = """
import pytest, ops.cli, ops.workers.joining, tests.agent
tests.agent.install(pytest.MonkeyPatch())
ops.workers.joining.version = lambda: "older"
ops.cli.main()
"""


def test_a_worker_without_the_certificate_or_of_another_version_gets_nothing(world, tmp_path):
    with contextlib.closing(Cluster(world, tmp_path / "machines")) as cluster:
        flags = ("worker", "--scheduler", cluster.address, "--name")
        old = world.start(
            "-c", ANOTHER_VERSION, *flags, "old", program=sys.executable, **cluster.machine("old")
        )
        stranger = cluster.machine("stranger")
        assert "--replace" in world.night("worker", "certs", exits=1, **stranger).stderr
        own = world.json("worker", "certs", "--replace", **stranger)["folder"]
        shutil.copy(cluster.certificates / "ca.pem", own)  # so that it is the scheduler which refuses
        trying = world.start(*flags, "stranger", **stranger)

        bare = ssl.create_default_context(cafile=cluster.certificates / "ca.pem")
        bare.check_hostname = False
        plain = socket.create_connection(("127.0.0.1", cluster.port))
        with contextlib.suppress(ssl.SSLError, ConnectionError), bare.wrap_socket(plain) as line:
            assert not line.recv(1)  # a member is greeted at once
        assert first_line(old) and wait_for(
            lambda: "key-of-stranger" in {r.login for r in world.model.requests}
        )

        world.orders(order("N-1"))
        night = world.run(exits=1)
        assert (
            night["detail"].startswith("old runs another version")
            and "Install the same one" in night["detail"]
        )
        assert "stranger" not in night["detail"] and not night["cost_usd"] and trying.poll() is None
        shutil.rmtree(own)
        assert "night worker certs" in world.night(*flags, "bare", exits=1, **stranger).stderr
