import socket
from pathlib import Path
from uuid import uuid4

import psutil
import pytest

from ops.rehearsal.model import Turn
from ops.sandbox.wrap import LINUX
from pm.book.schema import Service
from pm.errors import NightError

POSTGRES = Service(
    name="db",
    start='initdb -N -U postgres -A trust "$DATA" && pg_ctl -D "$DATA" -o "-p $PORT -k $DATA -F" start',
    ready='pg_isready -h 127.0.0.1 -p "$PORT"',
    stop='pg_ctl -D "$DATA" -m immediate stop',
    env={"DATABASE_URL": "postgres://postgres@127.0.0.1:$PORT/postgres"},
)
ECHO = "socat TCP-LISTEN:$PORT,fork,reuseaddr EXEC:cat"


def sql(statement, url="$DATABASE_URL"):
    return f'psql "{url}" -Atc "{statement}"'


@pytest.mark.slow
def test_each_job_has_its_own_postgresql(desk):
    programs = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    desk.repo_dials(services=(POSTGRES,), env={"PATH": f"$PATH:{programs or '/usr/bin'}"})
    with desk.site() as site, desk.site("other") as other:
        theirs = other.env["DATABASE_URL"]
        through_proxy = f"curl -sS --noproxy '' --proxytunnel http://127.0.0.1:{other.policy.ports[0]}"
        commands = [sql("create table t as select 6 * 7"), sql("select 1", theirs), through_proxy]
        told = desk.agent(site, Turn(run="; ".join(commands)), Turn(run=sql("select * from t")))
        assert told.endswith('"42"')
        assert "403" in told
        assert desk.run(site, sql("select * from t")) == (0, "42\n")
        if LINUX:  # macOS has one loopback for all
            assert "Connection refused" in told
            assert "Connection refused" in desk.run(site, sql("select 1", theirs))[1]
        assert "403" in desk.run(site, through_proxy)[1]
        assert '"t" does not exist' in desk.run(other, sql("select * from t"))[1]
        servers = [child for child in psutil.Process().children(recursive=True) if _is_postgres(child)]
        assert servers
    assert not any(map(_is_postgres, psutil.wait_procs(servers, timeout=20)[1]))


def _is_postgres(process):
    try:
        return process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def test_a_service_is_fenced_too(desk, web):
    desk.write(desk.copy() / "seed", "seed\n")
    tries = f"cat seed ~/night/pm/*; touch litter; curl -s --noproxy '*' http://127.0.0.1:{web.server_port}"
    start = f"({tries}) >$DATA/out 2>/dev/null; socat -U TCP-LISTEN:$PORT,fork,reuseaddr OPEN:$DATA/out"
    desk.repo_dials(services=(Service(name="nosy", start=start, env={"AT": "127.0.0.1:${PORT}"}),))
    assert desk.once("socat -u TCP:$AT -") == (0, "seed\n")
    assert not (desk.copy() / "litter").exists()
    if LINUX:  # macOS has one loopback for all
        assert not web.asked


@pytest.mark.linux("only there is a service reached through a socket")
def test_a_service_cannot_point_the_runner_at_another_socket(desk, unix_listener):
    decoy = unix_listener(desk.home / "s")
    decoy.setblocking(False)
    desk.repo_dials(services=(Service(name="sly", start=f"ln -sf ~/s $TMPDIR/door; {ECHO}"),))
    with desk.site() as site, socket.create_connection(("127.0.0.1", site.policy.ports[0]), 20) as client:
        assert client.recv(1) == b""
    with pytest.raises(BlockingIOError):
        decoy.accept()


def test_stop_runs_beside_the_service(desk):
    mark = uuid4().hex
    listener = f"touch $DATA/{mark}; {ECHO}"
    stop = f"cat $DATA/{mark} && echo stopped gently"
    desk.repo_dials(services=(Service(name="echo", start=listener, stop=stop),))
    with desk.site() as site:
        [marked] = site.policy.temp.parent.glob(f"*/own/data/{mark}")
        printed = (marked.parents[2] / "log").open()
    with printed:
        assert "stopped gently" in printed.read()


def test_a_service_that_does_not_start_says_why_and_setup_starts_none(desk):
    desk.repo_dials(services=(Service(name="db", start="no-such-server"),))
    assert desk.once("true", purpose="setup")[0] == 0
    with pytest.raises(NightError, match=r"(?s)db did not start.*no-such-server"), desk.site():
        pass
