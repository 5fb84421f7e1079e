"""Who gets in, and where the token goes."""

import json
import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from ops import served as record
from ops.serve import app, server
from pm.workspace import Workspace
from tests.machine import inbox
from tests.world import fingerprint, order

PAGES = ("/", "/night", "/dusk", "/past", "/spend", "/search?words=work", "/jobs/1", "/jobs/1/files/0")


def stranger(served):
    return httpx2.Client(base_url=served.origin, trust_env=False)


def test_without_the_token_from_another_origin_or_under_another_name_nothing_is_shown_or_done(
    world, landed, serve
):
    landed.job("N-1", {"one": "1\n"})
    served = serve()
    drop = next(form["fields"] for form in served.page("/jobs/1").forms if form["label"].startswith("Drop"))
    own, cookie = {"Origin": served.origin}, {"Cookie": f"night-{Workspace(world.home).id}={served.token}"}
    turned_away = [
        (own, 401),
        (own | {"Cookie": f"{cookie['Cookie'][:-1]}"}, 401),
        (cookie | {"Origin": "http://127.0.0.1:1"}, 403),
        (cookie | {"Origin": "null"}, 403),
        (cookie | {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        (cookie | {"Host": "other.example", "Origin": "http://other.example"}, 403),
        (cookie | {"Host": "127.0.0.1.other.example"}, 403),
    ]
    with stranger(served) as client:
        for headers, status in turned_away:
            answers = [
                client.get(page, headers=headers) for page in (*PAGES, "/style.css", "/?token=x", "/x")
            ]
            answers.append(client.post("/press", data=drop, headers=headers))
            assert {(each.status_code, "N-1" in each.text) for each in answers} == {(status, False)}, headers
        assert client.post("/press", data=drop, headers=cookie).status_code == 403  # it names no origin
        assert client.get(served.url, headers={"Host": "other.example"}).status_code == 403
        assert landed.landings() == ["pending"]

        linked = cookie | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        assert "N-1" in client.get("/jobs/1", headers=linked | {"Host": "localhost:8000"}).text
        assert client.post("/press", data=drop, headers=cookie | own).status_code == 303
    assert served.page("/jobs/1").finished() and landed.landings() == ["dropped"]


def test_no_get_changes_anything_and_the_day_needs_its_flag(world, serve):
    world.orders(order("N-1"))
    world.does("N-1", "echo 1 > one")
    job = world.run() and world.logbook.open_jobs()[0]
    world.git("merge", "-q", job.commit)  # which a command that acts would write down
    served = serve()
    before = fingerprint(world.home), fingerprint(world.repo)
    for page in PAGES:
        answer = served.client.get(page.replace("/1", f"/{job.id}"))
        assert answer.status_code == 200 and "default-src 'none'" in answer.headers["content-security-policy"]
        assert "://" not in answer.text
    served.page("/press?verb=stop", status=404)
    assert (fingerprint(world.home), fingerprint(world.repo)) == before

    served.page("/day", status=404)
    started = served.client.post(
        "/press", data={"verb": "start", "name": "x"}, headers={"Origin": served.origin}
    )
    assert started.status_code == 400
    assert "in another way" in world.night("serve", "--terminals", exits=1).stderr


def test_the_token_is_a_cookie_can_be_renewed_and_is_nowhere_else(world, serve):
    served = serve()
    with stranger(served) as client:
        first = client.get(served.url)
    cookie = first.headers["set-cookie"].lower()
    assert first.headers["location"] == "/" and "httponly" in cookie and "samesite=lax" in cookie
    again = world.night("serve").stdout
    assert served.url in again and "▄▄▄▄▄" in again

    with inbox() as (address, received):
        world.charter(notify=[f"json://{address}/"])
        world.orders(order("N-1"))
        world.does("N-1", f"grep -rh '' {record._folder(Workspace(world.home))} > found; env >> found")
        world.run()
    assert json.loads(received[0][1])["message"].endswith(f"\n{served.origin}/")
    assert "PATH=" in (found := world.git("show", "night/2027-03-10:found")) and served.token not in found
    assert not [name for name, (held, _) in fingerprint(world.home).items() if served.token.encode() in held]

    renewed = world.json("serve", "--renew")["url"]
    assert served.client.get("/").status_code == served.client.get(served.url).status_code == 401
    assert served.client.get(renewed).status_code == 200
    assert served.end().count("token=") == 1


def test_a_name_from_the_charter_is_let_in_and_every_address_needs_one(world, serve):
    world.charter(serve_url="https://mac.tailnet.example/path")
    assert "`serve_url` is not an address" in world.night("serve", exits=2).stderr
    world.charter(serve_url="https://Mac.tailnet.example/")
    served, proxied = serve(), {"Host": "mac.tailnet.example"}
    with stranger(served) as client:
        cookie = client.get(served.url, headers=proxied).headers["set-cookie"]
        headers = proxied | {"Cookie": cookie.partition(";")[0], "Origin": "https://mac.tailnet.example"}
        assert (
            "Secure" in cookie and client.post("/press", data={"verb": "stop"}, headers=headers).is_redirect
        )
    assert f"https://Mac.tailnet.example/?token={served.token}" in world.night("serve").stdout


@pytest.mark.linux("a second loopback address")
def test_it_listens_only_where_it_is_told(world, serve):
    served = serve("--host", "127.0.0.2")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(served.origin).port))
    served.end()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = world.night("serve", "--port", taken.getsockname()[1], exits=1)
    assert "Name another with --port" in refused.stderr


def test_bodies_and_connections_have_limits(serve):
    served = serve()
    own, address = {"Origin": served.origin}, ("127.0.0.1", urlsplit(served.origin).port)
    with socket.create_connection(address) as line:
        cookie = "; ".join(f"{name}={value}" for name, value in served.client.cookies.items())
        head = f"Host: {address[0]}\r\nOrigin: http://{address[0]}\r\nCookie: {cookie}"
        line.sendall(
            f"POST /press HTTP/1.1\r\n{head}\r\nContent-Length: {app.LONGEST_BODY + 1}\r\n\r\n".encode()
        )
        assert b" 413 " in line.recv(100)
    assert served.client.post("/press", content=b"verb=stop&x=%ff", headers=own).status_code == 400
    sent = served.client.post("/press", data={"verb": "stop", "back": "//other.example/"}, headers=own)
    assert str(sent.url).startswith(f"{served.origin}/?did=")

    silent = [socket.create_connection(address, timeout=30) for _ in range(server.MOST_CONNECTIONS + 8)]
    assert silent[0].recv(1) == b"" and "STOP" in served.page("/night").text
    for line in silent:
        line.close()


def test_serve_url_counts_from_the_moment_that_it_is_saved(world, serve):
    served, named = serve(), {"Host": "mac.tailnet.example"}
    assert served.client.get(served.url, headers=named, follow_redirects=False).status_code == 403
    world.charter(serve_url="https://mac.tailnet.example")
    assert served.client.get(served.url, headers=named, follow_redirects=False).status_code == 303
