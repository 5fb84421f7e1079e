"""The night's money while jobs run side by side.

A job's whole budget is held from its start, so that parallel jobs together stay under the caps. Each agent
run turns that hold into a charge in the logbook before it starts, and hands back what it did not spend.
"""

import threading
from collections.abc import Mapping

from health.prices import Tokens, dearest_in_family, price
from ops.agents.protocol import Result
from pm import money
from pm.book.schema import Charter
from pm.errors import CannotDo
from pm.logbook import Logbook
from pm.records import Charge
from pm.tasks import Task


def settle(logbook: Logbook, charge: Charge, result: Result | None) -> float:
    """Close a charge. A run whose cost cannot even be estimated is charged its whole reservation."""
    if result and result.cost_usd is not None:
        charge.cost_usd, charge.basis = result.cost_usd, "estimated" if result.estimated else "reported"
        learn(logbook, result)
    elif result and (usd := estimate(logbook, result.tokens)) is not None:
        charge.cost_usd, charge.basis = usd, "estimated"
    else:
        charge.cost_usd, charge.basis = charge.reserved_usd, "unknown"
    if result:
        charge.last_response_usd, charge.seconds = result.last_response_usd, result.seconds
        charge.model = next(iter(result.models), charge.model)
    logbook.save(charge)
    return charge.cost_usd


def judge_usd(charter: Charter, task: Task) -> float:
    """The most that judging a job can take: each attempt may leave a diff to be judged."""
    is_judged = (task.order.review or charter.judge) and not task.watches
    return charter.judge_budget_usd * task.attempts(charter) if is_judged else 0


class Purse:
    def __init__(self, logbook: Logbook, charter: Charter, date: str) -> None:
        self._logbook = logbook
        self._charter = charter
        self._date = date
        self._held: dict[str, float] = {}
        self._lock = threading.RLock()

    def tightest(self) -> money.Cap:
        return money.tightest(self._logbook, self._charter, self._date)

    def hold(self, holder: str, wanted_usd: float, *, others_running: bool) -> bool:
        """Set money aside for `holder`, in place of what it held, by the rule of `money.grant`."""
        with self._lock:
            self.release(holder)
            room = self.tightest().room_usd - sum(self._held.values())
            if granted := money.grant(wanted_usd, room, others_running=others_running):
                self._held[holder] = granted
            return bool(granted)

    def require(self, holder: str, usd: float, fix: str = "") -> None:
        """Set all of `usd` aside, or raise CannotDo with the cap that is in the way."""
        if not self.hold(holder, usd, others_running=True):
            raise CannotDo(f"{self.tightest()}.", fix)

    def hold_what_fits(self, holder: str, wanted_usd: float) -> None:
        """Set aside as much of `wanted_usd` as nobody else holds."""
        with self._lock:
            self.release(holder)
            room = self.tightest().room_usd - sum(self._held.values())
            self._held[holder] = max(0, min(wanted_usd, room))

    def held_for(self, holder: str) -> float:
        """Less than was set aside if another job has overshot since."""
        with self._lock:
            return min(self._held.get(holder, 0), self.tightest().room_usd)

    def release(self, holder: str) -> None:
        with self._lock:
            self._held.pop(holder, None)

    def reserve(self, holder: str, charge: Charge) -> None:
        with self._lock:
            self._logbook.save(charge)
            self._held[holder] = max(0, self._held.get(holder, 0) - charge.reserved_usd)

    def settle(self, holder: str, charge: Charge, result: Result | None) -> None:
        with self._lock:
            self._held[holder] += max(0, charge.reserved_usd - settle(self._logbook, charge, result))


def learn(logbook: Logbook, result: Result) -> None:
    """Add a reported cost to its model's totals. The cost of a run on several models cannot be split."""
    if result.cost_usd and not result.estimated and len(result.tokens) == 1:
        [(model, tokens)] = result.tokens.items()
        usd, weight = _totals(logbook, model)
        logbook.remember(f"rate:{model}", (usd + result.cost_usd, weight + tokens.weight))


def estimate(logbook: Logbook, by_model: Mapping[str, Tokens]) -> float | None:
    """None if the run left no tokens on record, or nothing is known of one of its models."""
    each = [_usd(logbook, model, tokens) for model, tokens in by_model.items()]
    return None if not each or None in each else round(sum(filter(None, each)), 9)


def _usd(logbook: Logbook, model: str, tokens: Tokens) -> float | None:
    usd, weight = _totals(logbook, model)
    learned = tokens.weight * usd / weight if weight else None
    return price(model, tokens, prompt=0) or learned or dearest_in_family(model, tokens)


def _totals(logbook: Logbook, model: str) -> tuple[float, float]:
    return logbook.recall(f"rate:{model}", tuple[float, float]) or (0, 0)
