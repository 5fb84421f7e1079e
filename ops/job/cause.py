"""The lines of a failed command's output that say why it failed."""

import re

from pm.text import one_line, without_colours

# The most telling kind first.
_SIGNS = (
    r"(command not found|: not found|Read-only file system|No module named \S+)|^\[stopped: ",
    r"^\W*(E +)?[\w.]*(Error|Exception)( \[\w+\])?\]?: \S",
    r"(?i:\berror( TS\d+|\[\w+\])?:|\bfatal:)|ERR_[A-Z]"
    r"|^npm (error|ERR!) (?!code|A complete)|CMake Error|^\W*(×|─▶|Caused by: )",
    r"^\W*(FAIL|ERROR|not ok|E )|\*\*\*",
)
_MOST_LINES = 4


def cause(output: str) -> str:
    """Failing any sign of it, the last lines."""
    lines = [one_line(line, 300) for line in without_colours(output).splitlines() if line.strip()]
    for sign in _SIGNS:
        if telling := [line for line in dict.fromkeys(lines) if re.search(sign, line)]:
            return "\n".join(telling[:_MOST_LINES])
    return "\n".join(lines[-_MOST_LINES:])
