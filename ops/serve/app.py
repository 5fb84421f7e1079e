"""The routes: a GET for each page, and one POST for every button."""

import asyncio
import gc
import re
import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs, urlencode

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from health import page as report
from ops.serve import actions, day, job_pages, pages
from ops.serve.access import Access
from ops.serve.buttons import Button
from ops.serve.pages import Asked, NotFound, Page
from ops.serve.presses import Presses
from pm.errors import NightError, print_if_bug
from pm.workspace import Workspace

_HERE = Path(__file__).parent
_FILES = {
    "/style.css": ("text/css", [report.STYLE, _HERE / "static/served.css"]),
    "/page.js": ("text/javascript", [_HERE / "static/page.js"]),
    "/icon.svg": ("image/svg+xml", [_HERE / "static/icon.svg"]),
}
_PAGES: dict[str, Callable[[Asked], Page]] = {
    "/": pages.morning,
    "/night": pages.night,
    "/dusk": pages.dusk,
    "/past": pages.past,
    "/past/{date}": pages.past_night,
    "/search": pages.search,
    "/spend": pages.spend,
    "/jobs/{job}": job_pages.job,
    "/jobs/{job}/files/{file}": job_pages.one_file,
    "/jobs/{job}/runs/{run}": job_pages.conversation,
}
LONGEST_BODY = 2**20  # bytes
_SECONDS_TO_SEND = 20
_SECONDS_FOR_A_RESULT = 2  # after that, the page shows the action's progress instead
_OWN_PAGE = re.compile(r"/(?!/)[\w/.=&%+?-]*", re.ASCII)


class Site:
    def __init__(self, workspace: Workspace, *, terminals: bool) -> None:
        self.workspace = workspace
        self.terminals = terminals
        self.presses = Presses(workspace, actions.ACTIONS | (day.ACTIONS if terminals else {}))
        self._templates = report.templates(_HERE / "templates")
        self._templates.globals["Button"] = Button
        self._few_at_once = threading.Semaphore(3)

    def app(self, access: Access) -> Starlette:
        shown = _PAGES | ({"/day": day.grid} if self.terminals else {})
        routes = [Route(path, self._showing(page)) for path, page in shown.items()]
        routes += [Route(path, _sending(*file)) for path, file in _FILES.items()]
        routes += [Route("/press", self._press, methods=["POST"], max_body_size=LONGEST_BODY)]
        routes += [Route("/{anything:path}", self._showing(pages.missing))]
        return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=access)])

    def _showing(self, page: Callable[[Asked], Page]) -> Callable[[Request], Response]:
        def show(request: Request) -> Response:
            with self._few_at_once:
                response = self._render(page, request)
            # Records hold git processes and connections, and refer to each other.
            response.background = BackgroundTask(gc.collect)
            return response

        return show

    def _render(self, page: Callable[[Asked], Page], request: Request) -> Response:
        query = {name: value for name, value in request.query_params.items() if name != "token"}
        press = self.presses.find(query.pop("did", ""))
        around = {
            "workspace": self.workspace,
            "terminals": self.terminals,
            "press": press,
            "path": request.url.path,
            "back": request.url.path + (f"?{urlencode(query)}" if query else ""),
        }
        try:
            name, shown = page(Asked(self.workspace, query | request.path_params))
            return HTMLResponse(self._templates.get_template(name).render(around | shown))
        except Exception as error:
            print_if_bug(error)
            html = self._templates.get_template("trouble.html").render(around, error=actions.explained(error))
            status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, NightError) else 500
            return HTMLResponse(html, status)

    async def _press(self, request: Request) -> Response:
        try:
            body = await asyncio.wait_for(request.body(), _SECONDS_TO_SEND)
            sent = parse_qs(body.decode(), keep_blank_values=True, max_num_fields=100, errors="strict")
        except (TimeoutError, ValueError, ClientDisconnect):
            return PlainTextResponse("The form did not arrive whole. Go back, and send it again.", 400)
        form = {name: "\n".join(values).replace("\r\n", "\n") for name, values in sent.items()}
        back, _, anchor = form.pop("back", "").partition("#")
        if not (press := self.presses.press(form)):
            return PlainTextResponse("This page has no such button.", 400)
        await run_in_threadpool(press.thread.join, _SECONDS_FOR_A_RESULT)
        press.is_slow = not press.result
        back = back if _OWN_PAGE.fullmatch(back) else "/"
        joint = "&" if "?" in back else "?"
        return RedirectResponse(f"{back}{joint}did={press.id}#{anchor}".rstrip("#"), 303)


def _sending(kind: str, files: list[Path]) -> Callable[[Request], Response]:
    content = b"".join(file.read_bytes() for file in files)
    return lambda request: Response(content, media_type=kind)
