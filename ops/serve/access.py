"""Who gets in. Every request passes here first, whatever its path."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from ops import served
from pm.book.reader import read_book
from pm.errors import NightError
from pm.workspace import Workspace

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_COOKIE_SECONDS = 365 * 86400
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with none at all, a form's Origin would be `null`
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "Open the address that `night serve` prints, with its token. Running it again prints it again."
_OTHER_NAME = "This page is not served under that name. To use it, set `serve_url` in the charter."
_OTHER_SITE = "This request did not come from the page itself."


def public_url(workspace: Workspace) -> str:
    """The charter's `serve_url` as an origin; empty if it has none."""
    url = read_book(workspace).charter.serve_url.rstrip("/")
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_origin = url == f"{parts.scheme}://{parts.netloc}" and parts.hostname and "@" not in url
        if not url or (is_origin and parts.scheme in ("http", "https") and parts.port != 0):
            return url
    raise NightError("`serve_url` is not an address with no path.", "Write it as https://name.example:8443.")


@dataclass
class Access:
    workspace: Workspace
    host: str  # that it listens on
    public_url: str
    _charter_saved: int = 0

    async def __call__(self, request: Request, go_on: Callable[[Request], Awaitable[Response]]) -> Response:
        with contextlib.suppress(OSError, NightError):  # a charter in mid-edit leaves the address as it was
            if (saved := self.workspace.charter.stat().st_mtime_ns) != self._charter_saved:
                self._charter_saved = saved
                if not read_book(self.workspace).unreadable:
                    self.public_url = public_url(self.workspace)
        response = self._turn_away(request) or await go_on(request)
        response.headers.update(_HEADERS)
        return response

    def _turn_away(self, request: Request) -> Response | None:
        if not self._has_our_name(request):
            return PlainTextResponse(_OTHER_NAME, 403)
        if not self._is_from_our_page(request):
            return PlainTextResponse(_OTHER_SITE, 403)
        token, cookie = served.token(self.workspace), f"night-{self.workspace.id}"
        if request.method == "GET" and _fits(request.query_params.get("token", ""), token):
            response = RedirectResponse("/", 303)  # which takes the token out of the address bar
            is_https = (
                self.public_url.startswith("https:") and _name(request) == urlsplit(self.public_url).hostname
            )
            # Lax, or a link in a web app's notification would arrive without it.
            response.set_cookie(
                cookie, token, _COOKIE_SECONDS, secure=is_https, httponly=True, samesite="lax"
            )
            return response
        return None if _fits(request.cookies.get(cookie, ""), token) else PlainTextResponse(_NO_TOKEN, 401)

    def _has_our_name(self, request: Request) -> bool:
        """On any port, since a tunnel has its own. A stranger's name may have been pointed at loopback."""
        ours = (*_LOOPBACK, self.host.lower(), urlsplit(self.public_url).hostname)
        return _name(request) in filter(None, ours)

    def _is_from_our_page(self, request: Request) -> bool:
        """Another site may link to a page, and no more. To a cookie, another local port is the same site."""
        headers = request.headers
        if origin := headers.get("origin"):
            ours = (f"http://{headers['host']}", f"https://{headers['host']}", self.public_url)
            return origin.lower() in map(str.lower, ours)
        is_a_link = headers.get("sec-fetch-dest") == "document"
        is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        return request.method in ("GET", "HEAD") and (is_own or is_a_link)


def _name(request: Request) -> str:
    host = request.headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    return (name if port.isdecimal() else host).removeprefix("[").removesuffix("]")


def _fits(given: str, token: str) -> bool:
    return bool(token) and secrets.compare_digest(given.encode(errors="replace"), token.encode())
