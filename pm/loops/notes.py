"""A loop's memory, pm/nights/loops/<id>.md: one dated section an iteration."""

import contextlib
import io
import os
import re
import textwrap
from datetime import date as Date
from pathlib import Path

from pm.files import write_whole
from pm.job import Job
from pm.text import code, fenced, markdown_line, one_line
from pm.workspace import Workspace

_DATED = re.compile(r"(?m)^(?=## +\d{4}-\d\d-\d\d)")
_TAIL_BYTES = 2**16
_ROOM = (4000, 1000, 1000)  # characters in a prompt for the newest section, and for the two before it
_MOST_FILES = 10


def past(workspace: Workspace, key: str) -> list[tuple[str, bool, str]]:
    """The date, progress and next step of each section from before the logbook knew of the loop."""
    found = []
    for section in _sections(_file(workspace, key)):
        with contextlib.suppress(ValueError):  # digits that are no date
            date = Date.fromisoformat(section.lstrip("# ")[:10]).isoformat()
            stalled = re.match(r"\W*no\b", _line("progress", section), re.IGNORECASE)
            found.append((date, not stalled, _line("next", section)))
    return sorted(found, key=lambda each: each[0])


def section(job: Job, number: int, progress: bool) -> str:
    closing = job.closing
    lines = [
        f"## {job.date} — iteration {number} {_mark(job)}",
        "",
        f"- outcome: {job.state} {markdown_line(job.detail)}".rstrip(),
        f"- progress: {'yes' if progress else 'no'}",
        *([f"- files: {', '.join(map(code, job.files[:_MOST_FILES]))}"] if job.files else []),
        *([f"- next: {markdown_line(closing.next)}"] if closing and closing.next else []),
        "",
        # Indented, so that nothing in it passes for another section.
        textwrap.indent(fenced(job.message), "  "),
    ]
    return "\n".join(lines) + "\n"


def append(workspace: Workspace, job: Job, text: str) -> None:
    """Add the section of `job`, unless it is there."""
    path = _file(workspace, job.key)
    before = path.read_bytes() if path.exists() else f"# {markdown_line(f'{job.key} {job.title}')}\n".encode()
    if _mark(job).encode() not in before:
        write_whole(path, before + (b"\n" if before.endswith(b"\n") else b"\n\n") + text.encode())


def latest(workspace: Workspace, key: str, unwritten: list[str]) -> str:
    """The last few sections, cut to fit in a prompt."""
    sections = dict.fromkeys(map(str.strip, _sections(_file(workspace, key), _TAIL_BYTES) + unwritten))
    cut = [
        text if len(text) <= room else f"{text[: room // 2]}\n[…]\n{text[-room // 2 :]}"
        for text, room in zip(reversed(sections), _ROOM, strict=False)
    ]
    return "\n\n".join(reversed(cut))


def _file(workspace: Workspace, key: str) -> Path:
    return workspace.nights / "loops" / f"{key}.md"


def _mark(job: Job) -> str:
    return f"<!-- {job.uid} -->"


def _sections(path: Path, last_bytes: int = 0) -> list[str]:
    if not path.is_file():
        return []
    with path.open("rb") as file:
        if 0 < last_bytes < path.stat().st_size:
            file.seek(-last_bytes, os.SEEK_END)
        return _DATED.split(io.TextIOWrapper(file, "utf-8-sig", errors="replace").read())[1:]


def _line(label: str, section: str) -> str:
    found = re.search(rf"(?im)^(?:[-*+] +)?[*_`]*{label}[*_`]*:[*_]* *(.*(?:\n +[^\s-].*)*)", section)
    return one_line(found[1], 600) if found else ""
