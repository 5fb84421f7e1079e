"""Claude Code's and Codex's transcripts, on disk or as captured streams: what they cost and what they did."""

from health.cost import Spend
from health.prices import Tokens
from health.transcripts.spending import spend

__all__ = ["Spend", "Tokens", "spend"]
