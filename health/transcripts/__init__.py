"""Claude Code's and Codex's transcripts, on disk or as captured streams: what they cost and what they did."""

from health.cost import Spend
from health.prices import Tokens
from health.transcripts.model import Call, Transcript
from health.transcripts.reading import read
from health.transcripts.spending import spend

__all__ = ["Call", "Spend", "Tokens", "Transcript", "read", "spend"]
