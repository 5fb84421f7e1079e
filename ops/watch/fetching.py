"""Fetching the watched sources as text, within limits on size, time, redirects and hosts."""

import asyncio
import contextlib
import io
import warnings
from collections.abc import Sequence
from typing import Any

import httpx2 as httpx

from pm.text import one_line

SECONDS = 20
MOST_BYTES = 5 * 2**20
_MOST_REDIRECTS = 3
# Uncompressed, so that the limit on size holds.
_HEADERS = {"User-Agent": "night-orders", "Accept-Encoding": "identity"}


class Unreadable(Exception):
    """Its text says why, and never repeats the address."""


def fetch_all(urls: Sequence[str]) -> list[str | Unreadable]:
    async def together() -> list[str | Unreadable]:
        async with httpx.AsyncClient(headers=_HEADERS, timeout=None) as client:
            return await asyncio.gather(*(_fetch(client, url, urls) for url in urls))

    return asyncio.run(together())


def name_of(url: str) -> str:
    """Without the login and the query, either of which may be a token."""
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        return "an entry of `watch`"
    return one_line(f"{parsed.netloc.decode()}{parsed.path}".rstrip("/"), 120)


async def _fetch(client: httpx.AsyncClient, url: str, listed: Sequence[str]) -> str | Unreadable:
    try:
        async with asyncio.timeout(SECONDS):
            return _as_text(*await _follow(client, client.build_request("GET", url), listed))
    except Unreadable as trouble:
        return trouble
    except TimeoutError:
        return Unreadable(f"It took over {SECONDS} seconds.")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        return Unreadable("Write its whole address, from `https://` on.")
    except httpx.HTTPError as error:
        return Unreadable(f"It did not answer ({type(error).__name__}).")
    except Exception as error:  # a stranger's bytes pass through three parsers, and the other sources count
        return Unreadable(f"Its address or its answer makes no sense ({type(error).__name__}).")


async def _follow(
    client: httpx.AsyncClient, request: httpx.Request, listed: Sequence[str]
) -> tuple[httpx.Response, bytes]:
    if not 0 <= (request.url.port or 0) < 2**16:
        raise httpx.InvalidURL("There is no such port.")
    for _ in range(_MOST_REDIRECTS + 1):
        async with contextlib.aclosing(await client.send(request, stream=True)) as response:
            if not (following := response.next_request):
                return response, await _body(response)
        if (host := following.url.netloc.decode()) not in (name_of(url).partition("/")[0] for url in listed):
            raise Unreadable(f"It leads to {one_line(host, 80)}, which `watch` does not list.")
        request = following
    raise Unreadable(f"It redirects more than {_MOST_REDIRECTS} times.")


async def _body(response: httpx.Response) -> bytes:
    if response.status_code != 200:
        raise Unreadable(f"It answered {response.status_code}.")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise Unreadable("It comes only compressed.")
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MOST_BYTES:
            raise Unreadable(f"It is larger than {MOST_BYTES // 2**20} MB.")
    return bytes(body)


def _as_text(response: httpx.Response, body: bytes) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    with warnings.catch_warnings(action="ignore"):  # on import, it misses a kind of proxy that we never use
        import feedparser
        import trafilatura
    if "html" in kind:
        text = trafilatura.extract(body, favor_recall=True) or ""
    elif "xml" in kind:
        entries = feedparser.parse(io.BytesIO(body)).entries
        text = "\n".join(
            f"{each.get('title', '')}\n{trafilatura.html2txt(_page_of(each))}" for each in entries
        )
    elif kind.startswith("text/") or kind.endswith("json"):
        text = body.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    else:
        raise Unreadable("It is no page, feed or text.")
    if not text.strip():
        raise Unreadable("It has no text. A page that needs a browser to show any cannot be watched.")
    text = text.encode(errors="replace").decode()  # some charsets give what no file can hold
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines() if line.strip())


def _page_of(entry: Any) -> str:
    content = entry.content[0].value if entry.get("content") else entry.get("summary", "")
    return f"<html><body>{content}</body></html>"
