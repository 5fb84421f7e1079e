"""The one way out of the runner's sandbox: an HTTP proxy that connects to listed destinations alone."""

import base64
import re
import socket
import urllib.request
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote, urlsplit

from fence.policy import admits
from ops.sandbox.relay import join

_LONGEST_HEAD = 65536
_CONNECT_SECONDS = 30


def answer(client: socket.socket, destinations: Sequence[str]) -> None:
    """Serve one connection: a CONNECT tunnel, or one plain request."""
    try:
        line, *headers = _head(client).decode("latin-1").split("\r\n")
        method, target, version = line.split(" ")
        tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if tunnel else target)
        host, port = url.hostname or "", url.port or 80
    except ValueError:
        return _refuse(client, "400 Bad Request", "That is no proxy request.")
    if not re.fullmatch(r"[\w.:-]+", host, re.ASCII) or not admits(destinations, host, port):
        return _refuse(client, "403 Forbidden", f"The fence does not list {host}. Name it under Network.")
    # On a plain connection to the person's proxy, a second request could name any host.
    onward = _persons_proxy(host) if tunnel else None
    try:
        address = (onward.hostname, onward.port or 80) if onward else (host, port)
        server = socket.create_connection(address, _CONNECT_SECONDS)
    except (OSError, UnicodeError) as error:
        return _refuse(client, "502 Bad Gateway", f"{host} did not answer: {error}")
    with server:
        server.settimeout(None)
        if onward:
            place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"  # as judged, not as sent
            _send(server, f"CONNECT {place} HTTP/1.1", f"Host: {place}", *_login(onward))
        elif tunnel:
            _send(client, "HTTP/1.1 200 Connection established")
        else:
            path = url._replace(scheme="", netloc="").geturl() or "/"
            kept = (header for header in headers if not header.lower().startswith(("proxy-", "connection:")))
            _send(server, f"{method} {path} {version}", *kept, "Connection: close")
        return join(client, server)


def _head(client: socket.socket) -> bytes:
    """Read byte by byte, so that whatever follows the head stays in the socket."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _LONGEST_HEAD or not (byte := client.recv(1)):
            raise ValueError
        head += byte
    return bytes(head[:-4])


def _persons_proxy(host: str) -> SplitResult | None:
    named = urllib.request.getproxies().get("https")
    if not named or host in ("127.0.0.1", "localhost") or urllib.request.proxy_bypass(host):
        return None
    return urlsplit(named if "://" in named else f"http://{named}")


def _login(proxy: SplitResult) -> list[str]:
    if not proxy.username:
        return []
    pair = unquote(f"{proxy.username}:{proxy.password or ''}")
    return [f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}"]


def _refuse(client: socket.socket, status: str, why: str) -> None:
    _send(client, f"HTTP/1.1 {status}", "Connection: close")
    client.sendall(f"{why}\n".encode())


def _send(peer: socket.socket, *head: str) -> None:
    peer.sendall("\r\n".join([*head, "", ""]).encode("latin-1"))
