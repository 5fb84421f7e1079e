"""A goal keeps a conversation working while a command fails. This decides when it ends."""

from msgspec import Struct

from pm.text import plural

STILL_TURNS = 2  # in a row that change no file; one may be spent on reading


class Goal(Struct, kw_only=True):
    text: str
    check: str
    folder: str  # where the check runs
    checkout: str
    path: str  # $PATH as the goal was set, since a hook's may lack the project's environment
    stop_files: list[str]
    scripts: dict[str, str]  # a digest of each file that the check runs as its program
    max_turns: int
    until: float
    turns: int = 0  # for which it has kept the conversation working
    tree: str = ""  # a fingerprint, taken after the last check
    still: int = 0
    wrong: str = ""  # at the last check: one line, then the end of its output
    ended: str = ""  # "met", or why it ended unmet


def why_give_up(goal: Goal, now: float, fullest_window: float) -> str:
    """After a check that did not pass. Empty while the work goes on."""
    reasons = {
        f"no file has changed in {STILL_TURNS} turns": goal.still >= STILL_TURNS,
        f"its limit of {plural(goal.max_turns, 'turn')} is reached": goal.turns >= goal.max_turns,
        "its time is up": now >= goal.until,
        "the plan's limit is reached": fullest_window >= 100,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")
