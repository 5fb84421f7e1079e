"""The roles in `agents/`, which a job can delegate to or run as."""

from functools import cache
from pathlib import Path

import frontmatter
import msgspec

from pm.book.schema import Effort

_ROOT = Path(__file__).parent.parent
PLUGIN = _ROOT / "ops/plugin" if (_ROOT / "ops/plugin/agents").is_dir() else _ROOT
"""Holds `agents/` and `skills/`: a wheel carries them as data, and a checkout has them at its top."""


class Role(msgspec.Struct, frozen=True, rename={"steps": "maxTurns", "text": "content"}):
    name: str
    description: str
    model: str
    effort: Effort
    tools: str
    steps: int
    text: str

    def tools_among(self, offered: list[str]) -> list[str]:
        return [tool for tool in self.tools.split(", ") if tool in offered]


@cache
def roles() -> dict[str, Role]:
    files = sorted(PLUGIN.glob("agents/*.md"))
    pages = (frontmatter.loads(file.read_text(encoding="utf-8")) for file in files)
    found = (msgspec.convert(page.to_dict(), Role) for page in pages if page.metadata)
    return {role.name: role for role in found}
