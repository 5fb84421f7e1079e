"""What passes by itself costs nobody the night."""

import http.server
import os
import signal
import threading

import pytest

from ops.rehearsal.model import Turn, closing
from tests.world import order


@pytest.mark.slow
@pytest.mark.in_process
def test_a_stalled_stream_is_taken_up_again_and_holds_up_no_other_job(world):
    world.charter(parallel=1, idle_minutes=0.025)
    world.orders(order("N-1"), order("N-2"), order("N-3"))
    world.script("N-1", Turn(run="touch one"), Turn(delay=5), Turn(closing()))
    world.script("N-2", Turn(delay=5, repeat=True))
    world.does("N-3", "touch three")

    night = world.run(exits=1)

    assert [(job["outcome"], job["reason"], job["attempts"]) for job in night["jobs"].values()] == [
        ("unchecked", None, 1),
        ("interrupted", "outage", 0),
        ("unchecked", None, 1),
    ]
    assert world.landed() == ["N-1", "N-3"] and "one" in world.files()


def test_a_job_that_meets_a_real_outage_benches_its_account(world):
    world.charter(parallel=1)
    world.orders(order("N-1"), order("N-2"))

    def goes_down():
        world.model.script("one word", Turn(status=500, repeat=True))

    world.script("N-1", Turn(status=500, repeat=True, when=goes_down))
    night = world.run(exits=1)
    assert night["status"] == "outage" and night["jobs"]["N-2"]["outcome"] == "skipped"


def test_a_registry_that_answers_503_once_is_asked_again(world):
    statuses = [503, 200]

    class Registry(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses.pop(0))
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        world.charter(app={"setup": f"curl -sf http://127.0.0.1:{server.server_port}/"})
        world.orders(order("N-1"))
        world.does("N-1", "touch made")
        night = world.run(exits=None)
        server.shutdown()
    assert night["status"] == "ok" and not statuses


@pytest.mark.slow
def test_an_agent_that_alone_is_killed_goes_on(world):
    def kill():
        [pid_file] = (world.home / ".night/attempts").glob("*/N-1/*/*.pid")
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGKILL)

    world.orders(order("N-1"))
    world.script("N-1", Turn(run="touch half"), Turn(when=kill), *world.turns("touch whole"))

    job = world.run()["jobs"]["N-1"]

    assert (job["outcome"], job["attempts"]) == ("unchecked", 1) and {"half", "whole"} <= set(world.files())
    assert "killed by signal 9" in world.read("pm/nights/2027-03-10.md")
