"""The bytes that three jobs over two nights fetch from a registry, against one setup's."""

import contextlib
import io
import random
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.bench.measure import Figure
from tests.bench.scene import scene
from tests.world import commit, order

WHEEL = "big-1-py3-none-any.whl"
SETUPS = {
    "pip": "python3 -m venv --without-pip .venv && "
    "python3 -m pip --python .venv/bin/python install -r requirements.txt",
    "uv": "uv venv -q && uv pip install -r requirements.txt",
}


def wheel():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("big.py", f"DATA = '{random.Random(0).randbytes(10**6).hex()}'")
        archive.writestr("big-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: big\nVersion: 1\n")
        archive.writestr(
            "big-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("big-1.dist-info/RECORD", "".join(f"{name},,\n" for name in archive.namelist()))
    return packed.getvalue()


@contextlib.contextmanager
def registry():
    """Its address, and the size of each thing that it has sent."""
    sent, package = [], wheel()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            is_file = self.path.endswith(".whl")
            body = package if is_file else f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
            self.send_response(200)
            self.send_header("content-type", "application/zip" if is_file else "text/html")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(body := self.do_HEAD())
            sent.append(len(body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/simple", sent
        server.shutdown()


def figure(folder, tool):
    with scene(folder) as world, registry() as (address, sent):
        commit(world.repo, {"requirements.txt": "big\n", ".gitignore": ".venv/\n"})
        env = {"PIP_INDEX_URL": address, "UV_DEFAULT_INDEX": address}
        world.charter(
            parallel=2, app={"setup": SETUPS[tool], "check": ".venv/bin/python -c 'import big'", "env": env}
        )
        world.night("doctor", "--no-login", exits=None)  # one real setup
        once = sum(sent)
        for date, keys in (("2027-03-10", ["N-1", "N-2"]), ("2027-03-11", ["N-3"])):
            world.on(date)
            world.orders(*map(order, keys))
            assert {job["outcome"] for job in world.run()["jobs"].values()} == {"done"}
    return Figure(
        f"downloads for three jobs over two nights, to one setup's: {tool}",
        sum(sent) - once,
        once,
        1,
        "bytes",
    )


def figures(scratch):
    return [figure(scratch / tool, tool) for tool in SETUPS]
