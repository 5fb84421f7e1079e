"""Claude Code's and Codex's transcripts, on disk or as captured streams: what they cost and what they did."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from health.transcripts import claude, codex
from health.transcripts.calls import Transcript
from health.transcripts.files import find, rows

_DECODER: msgspec.json.Decoder[claude.Row | codex.Row] = msgspec.json.Decoder(claude.Row | codex.Row)


def read(paths: Iterable[Path], *, conversation: bool = False) -> Transcript:
    """One session from its files or folders, such as a transcript and those of its subagents.

    Each row's type says which CLI wrote it. Name one record of the session: the stream or what is on disk.
    """
    transcript = Transcript(conversation=[] if conversation else None)
    claude_reader, codex_reader = claude.Reader(transcript), codex.Reader(transcript)
    for file in find(paths):
        for row in rows(file, _DECODER):
            if isinstance(row, claude.Row):
                claude_reader.take(row)
            else:
                codex_reader.take(row)
    return transcript
