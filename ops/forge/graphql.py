"""GraphQL, which reports most failures inside an answer that has the status 200."""

from typing import Any, TypeVar

import msgspec

from ops.forge.http import Http
from ops.forge.protocol import ForgeError, Trouble
from pm.text import one_line

T = TypeVar("T")


class _Answer(msgspec.Struct):
    data: Any = None
    errors: list[dict[str, Any]] = []


def ask(http: Http, url: str, shape: type[T], query: str, **variables: object) -> T:
    """Part of an answer is no answer: any error raises."""
    answer = http.send(_Answer, "POST", url, {"query": query, "variables": variables})
    for error in answer.errors:
        if "RATE_LIMIT" in str(error.get("type")) or "RATELIMITED" in str(error.get("extensions")):
            raise http.limited({})
        if "AUTHENTICATION_ERROR" in str(error.get("extensions")):
            raise http.unauthorised()
        said = one_line(http.scrubbed(str(error.get("message"))), 300).rstrip(".")
        trouble: Trouble = "missing" if "not found" in said.lower() else "refused"
        raise ForgeError(trouble, f"{http.host} refused a query: {said}.", "Check what the token may do.")
    return converted(http, answer.data, shape)


def converted(http: Http, data: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        cause = f"{http.host}'s answer could not be read: {one_line(http.scrubbed(str(error)))}."
        raise ForgeError("down", cause, "Check its `url`.") from None
