"""What is wrong with a file, and the limits past which it is refused unread."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

MAX_CHARACTERS = 5_000_000
MAX_LINES = 200_000
MAX_LINE_LENGTH = 20_000
MAX_DEPTH = 20
MAX_ITEMS = 50_000
MAX_FRONT_MATTER = 20_000  # characters, in a decision record
MAX_EDGES = 500_000  # after ranges and groups are expanded


@dataclass(frozen=True, order=True)
class LineProblem:
    line: int
    message: str


class PlanError(Exception):
    """A file that cannot be used, with all its problems in line order."""

    def __init__(self, problems: Iterable[LineProblem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(f"line {problem.line}: {problem.message}" for problem in self.problems))

    @classmethod
    def at(cls, line: int, message: str) -> "PlanError":
        return cls([LineProblem(line, message)])


def past_limit(line: int, limit: int, what: str, fix: str = "Split the file.") -> PlanError:
    return PlanError.at(line, f"more than {limit:,} {what}, which is the limit. {fix}")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A space and a sentence that offers the closest known name; empty if none is close."""
    names = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), names, n=1, cutoff=0.5)
    return f" Did you mean {names[matches[0]]}?" if matches else ""
