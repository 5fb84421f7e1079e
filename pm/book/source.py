"""One file of the book: its lines, and the problems that were found in it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from graph.markdown import Line, scan
from graph.problems import LineProblem, PlanError
from graph.unseen import shown
from pm.book.schema import Problem

MAX_BYTES = 2**20
MAX_LINES = 20_000
MAX_DEPTH = 16


@dataclass
class Setting:
    """A `label: text` as it was written, before anything is made of it. A list's item has no label."""

    label: str
    text: str
    line: int
    children: list["Setting"] = field(default_factory=list)
    quoted: bool = False  # YAML has already said where it ends, so it holds no comment
    last: int = 0  # its last line, where it wraps
    yaml: bool = False  # it is front matter, where no editor escapes markdown

    @property
    def written(self) -> str:
        return f"{self.label}: {self.text}".rstrip() if self.label else self.text


@dataclass
class Source:
    name: str  # relative to the workspace
    text: str = ""
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path, root: Path) -> "Source":
        """A missing file is empty; so is one that cannot be read, with an error that says why."""
        source = cls(str(path.relative_to(root)))
        try:
            if path.stat().st_size > MAX_BYTES:
                source.error(1, "The file is larger than 1 MiB. Move what is finished to another file.")
            else:
                source.text = path.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            pass
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            source.error(line, "The file is not UTF-8. Save it again as UTF-8.")
        except OSError as error:
            source.error(1, f"The file cannot be read: {error.strerror}. Make it a readable file.")
        if "\0" in source.text:
            source.refuse(1, "The file is not UTF-8 text: it holds NUL bytes. Save it again as UTF-8.")
        elif source.text.count("\n") > MAX_LINES:
            source.refuse(
                1, f"The file has more than {MAX_LINES:,} lines. Move what is finished to another file."
            )
        elif conflict := re.search(r"^<{7} ", source.text, re.MULTILINE):
            line = source.text.count("\n", 0, conflict.start()) + 1
            source.refuse(line, "A merge conflict is still marked here. Resolve it.")
        return source

    @property
    def lines(self) -> list[str]:
        """As they are shown: pasted text brings no-break spaces, zero-width ones and colours."""
        return [shown(line) for line in self.text.replace("\xa0", " ").split("\n")]

    def scan(self, lines: list[str]) -> list[Line]:
        """`lines` as markdown; none if they are past a limit."""
        try:
            document = scan("\n".join(lines))
        except PlanError as error:
            self.relay(error.problems, "error")
            return []
        self.relay(document.warnings, "error")  # what is never closed would hide all that is below it
        return document.lines

    def error(self, line: int, message: str) -> None:
        self.report(line, message, "error")

    def warn(self, line: int, message: str) -> None:
        self.report(line, message, "warning")

    def refuse(self, line: int, message: str) -> None:
        self.error(line, message)
        self.text = ""

    def relay(self, problems: list[LineProblem], severity: Literal["error", "warning"]) -> None:
        for problem in problems:
            self.report(problem.line, problem.message[0].upper() + problem.message[1:], severity)

    def report(self, line: int, message: str, severity: Literal["error", "warning"]) -> None:
        self.problems.append(Problem(self.name, line, message, severity))


def first_error(problems: list[Problem]) -> str:
    return next((problem.message for problem in problems if problem.severity == "error"), "")
