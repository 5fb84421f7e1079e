"""The lines of a failed command's output that say why it failed."""

import re

from pm.text import one_line, without_colours

# The most telling kind first.
_SIGNS = (
    r"(command not found|: not found|Read-only file system|No module named \S+)|^\[stopped: ",
    r"^\W*(E +)?[\w.]*(Error|Exception)( \[\w+\])?\]?: \S",
    r"(?i:\berror( TS\d+|\[\w+\])?:|\bfatal:)|ERR_[A-Z]"
    r"|^npm (error|ERR!) (?!code|A complete)|CMake Error|^\W*×",
    r"^\W*(FAIL|ERROR|not ok|E )|\*\*\* (?!\[)",  # make's `*** [target]` names no cause
)
_BECAUSE = r"^\W*(─▶|Caused by: )"  # how uv, pixi and cargo go on from their first line
_WRAPPED = re.compile(r"─▶.*(\n {6}\S.*)+")  # pixi wraps a long reason, and indents the rest
_MOST_LINES = 4


def cause(output: str) -> str:
    """Failing any sign of it, the last lines."""
    text = _WRAPPED.sub(lambda reason: " ".join(reason[0].split()), without_colours(output))
    lines = [one_line(line, 300) for line in text.splitlines() if line.strip()]
    for sign in _SIGNS:
        if any(re.search(sign, line) for line in lines):
            telling = [line for line in dict.fromkeys(lines) if re.search(f"{sign}|{_BECAUSE}", line)]
            return "\n".join(telling[:_MOST_LINES])
    return "\n".join(lines[-_MOST_LINES:])
