"""What runs have learnt about a repository's environment: one file each, which the person may prune."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from pm.decisions.page import unescaped
from pm.files import write_whole
from pm.job import Job
from pm.text import gist, markdown_line, one_line
from pm.workspace import Workspace

_MOST = 8
_LONGEST = 300  # characters


def noted_by(job: Job) -> list[str]:
    closings = (attempt.closing for attempt in job.attempts)
    return [one_line(closing.workaround, _LONGEST) for closing in closings if closing and closing.workaround]


def newest(notes: Iterable[str]) -> list[str]:
    """As many as a prompt takes, each once."""
    return list({gist(note): one_line(note, _LONGEST) for note in notes}.values())[-_MOST:]


def read(workspace: Workspace, repo: str) -> list[str]:
    return newest(_listed(_text(_file(workspace, repo))))


def keep(workspace: Workspace, job: Job) -> None:
    path = _file(workspace, job.repo)
    for note in noted_by(job):
        text = _text(path).rstrip() or f"# Workarounds in {markdown_line(job.repo)}\n"
        if gist(note) not in map(gist, newest(_listed(text))):
            write_whole(path, f"{text}\n- {markdown_line(note)}\n")


def _file(workspace: Workspace, repo: str) -> Path:
    return workspace.nights / "workarounds" / f"{quote(repo, safe=' ')}.md"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _listed(text: str) -> list[str]:
    return [unescaped(line[2:]) for line in text.split("\n") if line.startswith(("- ", "* "))]
