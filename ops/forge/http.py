"""Requests to a forge or a tracker. This is the only code that holds a token once it has been read."""

import contextlib
import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import httpx2 as httpx
import msgspec

from ops.forge.protocol import ForgeError, unless
from pm import clock
from pm.files import write_whole
from pm.text import one_line, without_colours

T = TypeVar("T")
PAGE = 100
_MOST_PAGES = 100
_PATIENCE = 20  # seconds
_PAUSE = 1  # second, before a failed read is tried once more
_LOG_READ, _LOG_KEPT = 2**20, 16_000  # bytes, characters
_LOG_TIME = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_TO_LAST_ERROR = re.compile(r"(?s:.*)##\[error\].*")
_CACHE_DAYS = 30
_LATER = "It is asked again at the next run."


class _Answer(msgspec.Struct):
    body: bytes
    etag: str = ""
    following: dict[str, str] | None = None  # the query of the next page
    linked: bool = False  # it had a `Link` header, so `following` can be trusted


class Http:
    """`renew` says how to get a token that works. `cache` is a folder, for conditional requests."""

    def __init__(self, url: str, token: str, *, scheme: str, renew: str, cache: Path | None = None) -> None:
        self.host, self._token, self._renew, self._cache = httpx.URL(url).host, token, renew, cache
        headers = {"Authorization": f"{scheme} {token}".strip(), "User-Agent": "night-orders"}
        # httpx drops the token when a redirect leads to another host, as a CI log's does.
        self._client = httpx.Client(base_url=url, headers=headers, timeout=_PATIENCE, follow_redirects=True)
        for file in cache.glob("*") if cache else ():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > _CACHE_DAYS * 86400:
                    file.unlink()

    def get(self, shape: type[T], path: str, **query: str | int) -> T:
        return self._decoded(self._get(path, query).body, shape)

    def pages(self, shape: type[T], path: str, query: Mapping[str, str | int]) -> Iterator[T]:
        """Each page that the `Link` headers lead to. Only their query is used, so they lead nowhere else."""
        for _ in range(_MOST_PAGES):
            answer = self._get(path, query)
            yield self._decoded(answer.body, shape)
            if answer.following is None:
                return
            query = answer.following
        raise self._endless(path)

    def numbered(self, shape: type[list[T]], path: str, query: Mapping[str, str | int]) -> list[T]:
        """A whole listing from a server that may shorten its pages and send no `Link` header."""
        found: list[T] = []
        for number in range(1, _MOST_PAGES + 1):
            answer = self._get(path, {**query, "page": number})
            page = [] if answer.body.strip() == b"null" else self._decoded(answer.body, shape)
            found += page
            if not page or (answer.linked and answer.following is None):
                return found
        raise self._endless(path)

    def send(self, shape: type[T], method: str, path: str, body: Mapping[str, Any]) -> T:
        """Never tried twice, since the first may have arrived."""
        with self._request(method, path, json=body) as response:
            return self._decoded(response.read(), shape)

    def tail(self, path: str) -> str:
        """The end of a CI log of any size. What follows its last error is the job's tidying up."""
        end = bytearray()
        with self._request("GET", path) as response:
            for chunk in response.iter_bytes():
                end += chunk
                del end[:-_LOG_READ]
        log = _LOG_TIME.sub("", self.scrubbed(without_colours(end.decode(errors="replace"))))
        return (found[0] if (found := _TO_LAST_ERROR.match(log)) else log)[-_LOG_KEPT:]

    def scrubbed(self, text: str) -> str:
        return text.replace(self._token, "[token]")

    def unauthorised(self) -> ForgeError:
        return ForgeError("login", f"{self.host} rejects the token: it is wrong or revoked.", self._renew)

    def limited(self, headers: Mapping[str, str]) -> ForgeError:
        wait, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
        until = None
        with contextlib.suppress(ValueError, OverflowError, OSError):
            until = clock.now() + timedelta(seconds=int(wait)) if wait else datetime.fromtimestamp(int(reset))
        when = f" until {until:%H:%M}" if until else ""
        return ForgeError("limit", f"{self.host}'s rate limit is used up{when}.", f"Wait. {_LATER}")

    def _get(self, path: str, query: Mapping[str, str | int]) -> _Answer:
        with unless("down"):
            return self._conditionally(path, query)
        time.sleep(_PAUSE)
        return self._conditionally(path, query)

    def _conditionally(self, path: str, query: Mapping[str, str | int]) -> _Answer:
        name = hashlib.sha256(f"{self._client.base_url} {path} {query}".encode()).hexdigest()
        file, known = self._cache / name if self._cache else None, None
        with contextlib.suppress(OSError, msgspec.DecodeError):
            known = msgspec.json.decode(file.read_bytes(), type=_Answer) if file else None
        headers = {"If-None-Match": known.etag} if known else {}
        with self._request("GET", path, params=query or None, headers=headers) as response:
            if known and response.status_code == 304:
                return known
            link = response.links.get("next")
            following = dict(httpx.URL(link["url"]).params) if link else None
            answer = _Answer(
                response.read(), response.headers.get("etag", ""), following, bool(response.links)
            )
        if file and answer.etag and not self._is_full(answer):
            with contextlib.suppress(OSError):
                write_whole(file, msgspec.json.encode(answer))
        return answer

    def _is_full(self, answer: _Answer) -> bool:
        """A full page stays the same when a page is added after it, so its `Link` must be read anew."""
        content = self._decoded(answer.body, object)
        parts = content.values() if isinstance(content, dict) else [content]
        return any(isinstance(part, list) and len(part) >= PAGE for part in parts)

    @contextlib.contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, path, **options) as response:
                if response.request.method != method:  # a redirect has made a read of it
                    fix = "Give its new address to `git remote set-url`, and check the forge's `url`."
                    raise ForgeError("missing", f"The repository has moved: see {response.url}.", fix)
                if response.is_error:
                    response.read()
                    raise self._refusal(response, f"{method} {httpx.URL(path).path}")
                yield response
        except httpx.HTTPError as error:
            why = one_line(self.scrubbed(str(error))) or type(error).__name__
            fix = f"Check the network and the forge's `url`. {_LATER}"
            raise ForgeError("down", f"{self.host} did not answer: {why}.", fix) from None

    def _refusal(self, response: httpx.Response, call: str) -> ForgeError:
        status, headers, said = response.status_code, response.headers, self.scrubbed(response.text)
        spent = headers.get("x-ratelimit-remaining") == "0" or "retry-after" in headers
        if status == 429 or (status == 403 and (spent or "rate limit" in said)) or "RATELIMITED" in said:
            return self.limited(headers)
        if status == 401 or "AUTHENTICATION_ERROR" in said:
            return self.unauthorised()
        if status >= 500:
            return ForgeError("down", f"{self.host} is down: it answered {status}.", _LATER)
        if status in (404, 410):
            fix = "Check the remote and the number, and that the token may read that repository."
            return ForgeError("missing", f"{self.host} has nothing at {call.partition(' ')[2]}.", fix)
        fix = "Give the token access to the repository's issues and pull requests." if status == 403 else ""
        return ForgeError("refused", f"{self.host} refused {call}: {one_line(_complaint(said), 300)}.", fix)

    def _decoded(self, body: bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = f"{self.host}'s answer could not be read: {one_line(self.scrubbed(str(error)))}."
            raise ForgeError("down", cause, f"Check the forge's `kind` and `url`. {_LATER}") from None

    def _endless(self, path: str) -> ForgeError:
        cause = f"{self.host} lists more than {_MOST_PAGES} pages at {path}, so the listing was not used."
        return ForgeError("refused", cause, "Close some of them, or use a rarer label.")


def _complaint(said: str) -> str:
    """GitHub puts the useful half under `errors`."""
    with contextlib.suppress(msgspec.DecodeError, AttributeError, TypeError):
        answer = msgspec.json.decode(said)
        details = [e.get("message", "") if isinstance(e, dict) else e for e in answer.get("errors") or ()]
        return ": ".join(filter(None, (answer.get("message"), *details))).rstrip(".")
    return said
