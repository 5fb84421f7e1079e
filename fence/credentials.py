"""Finds what looks like a credential in text, by detect-secrets' patterns for keys of a known shape.

A false alarm costs a night's work, so there is no guessing from entropy or from names such as `password`,
and placeholders are passed over. Only the patterns are used: nothing is verified over the network.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module

_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "basic_auth": "BasicAuthDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "openai": "OpenAIDetector",
    "private_key": "PrivateKeyDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
# Keys that an agent is likeliest to meet, and that detect-secrets has no pattern for.
_OURS = {"Anthropic Key": r"sk-ant-[a-z]{3,5}\d\d-[\w-]{80,}", "GitHub Token": r"github_pat_\w{82}"}
_PLACEHOLDER = re.compile(r"(?i:example|x{8})|0{12}|\.\.\.")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/]{60,76}")
_REST_OF_KEY = re.compile(r"[\w+/=-]*")
_REST_OF_PRIVATE_KEY = re.compile(r"(?s:.{0,16000}?)(?=-----END)|(?:[\w+/=]|\s+(?=[\w+/=]{16})|\\n)*")
_PUBLIC_HOST = re.compile(r"(?:[\w-]+\.)+[\w-]+")
_TEST_HOST = re.compile(
    r"^(127|0)\.|(^|\.)(example\.\w+|example|test|invalid|localhost|local|docker\.internal)$"
)

# Some patterns take quadratic time on a minified line, so text is searched in overlapping pieces.
_PIECE = 2000
_LONGEST_SECRET = 600


def kinds_in(text: str, allowed: Sequence[str]) -> list[str]:
    """The kinds of credential in `text`, such as "GitHub Token", but for the `allowed` values."""
    kinds = []
    for plugin, kind, pattern in _patterns():
        values = (_value(plugin, match) for match in _matches(pattern, text))
        if any(value and not _PLACEHOLDER.search(value) and not _listed(value, allowed) for value in values):
            kinds.append(kind)
    return list(dict.fromkeys(kinds))


def masked(text: str) -> str:
    """`text` with `[masked]` for each credential. Mask before cutting or escaping, which hide the shape."""
    spans = sorted(
        _span(plugin, match, value)
        for plugin, _, pattern in _patterns()
        for match in _matches(pattern, text)
        if (value := _value(plugin, match))
    )
    kept, done = [], 0
    for start, end in spans:
        kept += [text[done:start], "[masked]"] if start >= done else []
        done = max(done, end)
    return "".join(kept) + text[done:]


def _span(plugin: str, match: re.Match[str], value: str) -> tuple[int, int]:
    """A pattern may match only the start of a key, so this goes on to its end."""
    start = match.string.index(value, match.start())
    rest = (_REST_OF_PRIVATE_KEY if plugin == "private_key" else _REST_OF_KEY).match(
        match.string, start + len(value)
    )
    return start, rest.end() if rest else start + len(value)


@cache
def _patterns() -> list[tuple[str, str, re.Pattern[str]]]:
    patterns = [("ours", kind, re.compile(pattern)) for kind, pattern in _OURS.items()]
    for plugin, name in _DETECTORS.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{plugin}"), name)()
        patterns += [(plugin, detector.secret_type, pattern) for pattern in detector.denylist]
    return patterns


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    for start in range(0, len(text), _PIECE):
        for match in pattern.finditer(text, start, start + _PIECE + _LONGEST_SECRET):
            if match.start() < start + _PIECE:
                yield match


def _value(plugin: str, match: re.Match[str]) -> str | None:
    """The secret itself, or None where the match holds none."""
    before = match.string[max(match.start() - 2, 0) : match.start()]
    after = match.string[match.end() : match.end() + _LONGEST_SECRET]
    match plugin:
        case "private_key":  # code that reads keys names the header too
            body = _KEY_BODY.search(after[:200])
            return body[0] if body else None
        case "basic_auth":
            host, password = _PUBLIC_HOST.match(after), match[1]
            generated = len(password) >= 12 and re.search(r"\d", password) and not re.search("[{<]", password)
            return password if generated and host and not _TEST_HOST.search(host[0].lower()) else None
        case "npm":
            token = re.match(r"[\w-]{36,}", match[1])
            return token[0] if token else None
        case "aws" if match.lastindex:
            return match[1]
    inside_a_word = before[-1:].isalnum() and not before.startswith("\\") and match[0][0].isalnum()
    if inside_a_word or (plugin == "aws" and after[:1].isalnum()):  # chance, in base64 or a hash
        return None
    return re.sub(r"^\W|\W$", "", match[0])


def _listed(value: str, allowed: Sequence[str]) -> bool:
    # A pattern may match only the start of a key, and a person may list a password with its URL.
    return any(value in entry for entry in allowed)
