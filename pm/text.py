"""Text from people and agents, made safe to show."""

import re
import shlex
from collections.abc import Sequence

# Escape sequences and direction overrides would let an agent's words repaint or reorder a terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# One underscore inside a word makes no emphasis, and is common enough to leave readable.
_MARKUP = re.compile(r"[\\`*\[\]<|]|^[#>+-]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])")


def without_colours(output: str) -> str:
    """A program's output without whole escape sequences, of which `printable` marks only the first byte."""
    return _ESCAPE.sub("", output).replace("\r\n", "\n")


def printable(text: str) -> str:
    """`text` with every control character but newline and tab replaced by a visible mark."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def gist(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation."""
    return re.sub(r"\W+", "", text.casefold())


def night_command(verb: str, *keys: str) -> str:
    """A command to paste into a shell, whatever a key holds."""
    dashes = ["--"] if any(key.startswith("-") for key in keys) else []
    return shlex.join(["night", *verb.split(), *dashes, *keys])


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def first_few(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def markdown_line(text: str, width: int = 2000) -> str:
    """`text` on one line of a markdown page, where it can make no link, image, tag or heading."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text, width))


def fenced(text: str, language: str = "text") -> str:
    """`text` as a code block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{printable(text).strip(chr(10))}\n{fence}"


def code(text: str) -> str:
    """`text` as inline code that nothing in it can close."""
    line = one_line(text, 2000)
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall(r"`+", line))])
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"
