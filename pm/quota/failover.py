"""By day: which account has most room, and whether a conversation moves to another one.

The charter's floors and ceilings keep a share of the plan for the person, so none of them applies here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pm.book.schema import Account
from pm.quota.holds import Hold, label, moment
from pm.quota.readings import Reading
from pm.quota.roster import MOST_SWITCHES, RESET_IS_NEAR_SECONDS, Roster, recent

NEAR_LIMIT_PERCENT = 90
MORE_ROOM_POINTS = 25
GAP_SECONDS = 30 * 60


@dataclass(frozen=True)
class Room:
    account: Account
    percent: float | None  # what is left of its tightest window now; None if that is not known
    hold: Hold | None  # why it cannot be used now


@dataclass(frozen=True)
class Move:
    to: Account
    why: str


@dataclass(frozen=True)
class Stay:
    why: str = ""  # empty when there is no cause to move


def ranked(roster: Roster, accounts: Sequence[Account], model: str) -> list[Room]:
    """Those that can be used first, by the headroom that a night goes by."""

    def rank(room: Room) -> tuple[bool, float]:
        headroom = roster.headroom(room.account.id, model)
        return not room.hold and room.percent != 0, -1 if headroom is None else headroom

    return sorted((_room(roster, account, model) for account in accounts), key=rank, reverse=True)


def near_limit(windows: Sequence[Reading]) -> list[Reading]:
    """The fullest first."""
    return sorted((w for w in windows if w.percent >= NEAR_LIMIT_PERCENT), key=lambda window: -window.percent)


def decide(
    roster: Roster, current: Account, accounts: Sequence[Account], model: str, moves: Sequence[float]
) -> Move | Stay:
    """At the end of a turn on `current`. `accounts` may pay for the work; `moves` are the earlier ones."""
    now = roster.now.timestamp()
    full = near_limit(list(roster.windows(current.id, model).values()))
    if roster.charter.failover != "auto" or not full:
        return Stay()
    if all(window.resets_at and window.resets_at <= now + RESET_IS_NEAR_SECONDS for window in full):
        return Stay("The limit resets soon.")
    if any(at > now - GAP_SECONDS for at in moves):
        return Stay(f"The last move was less than {GAP_SECONDS // 60} minutes ago.")
    if len(recent(moves, now)) >= MOST_SWITCHES:
        return Stay(f"There have been {MOST_SWITCHES} moves in five hours.")
    needed = max(0, 100 - full[0].percent) + MORE_ROOM_POINTS
    for room in ranked(roster, [account for account in accounts if account != current], model):
        if not room.hold and room.percent is not None and room.percent >= needed:
            used = f"The {label(full[0].name)} of {current.id} is {full[0].percent:.0f}% used"
            return Move(room.account, f"{used}, and {room.account.id} has {room.percent:.0f}% left.")
    return Stay(f"No other account is known to have {MORE_ROOM_POINTS} points more room.")


def unheard_of(full: Sequence[Reading], warned: Sequence[Reading]) -> list[Reading]:
    """A window is worth one notice until it resets."""

    def same(one: Reading, other: Reading) -> bool:
        return (one.account, one.name) == (other.account, other.name) and one.shares_window_with(other)

    return [window for window in full if not any(same(window, other) for other in warned)]


def notice(window: Reading, decided: Move | Stay) -> str:
    resets = f", and resets at {moment(window.resets_at)}" if window.resets_at else ""
    near = f"The {label(window.name)} of {window.account} is {window.percent:.0f}% used{resets}."
    if isinstance(decided, Move):
        return f"{near} The conversation moves to {decided.to.id} at the end of a turn."
    stays = f"The conversation stays here. {decided.why}" if decided.why else ""
    return f"{near} {stays or '`night handover` leaves the rest to the night.'}"


def _room(roster: Roster, account: Account, model: str) -> Room:
    # The other reasons are about nights alone.
    holds = (h for h in roster.holds_on(account.id, model) if h.reason in ("auth", "limit", "overage"))
    left = (max(0, 100 - window.percent) for window in roster.windows(account.id, model).values())
    return Room(account, min(left, default=None), next(holds, None))
