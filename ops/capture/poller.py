"""One tick of the poller: start a night if work is waiting and there is a window for it.

A tick fails only when it could not do that job. A night that ends badly raises its own alert.
Whatever starts a process is imported where it is needed, so that an idle tick stays cheap.
"""

from datetime import datetime

from msgspec import Struct

from ops import stamps
from ops.capture import windows
from ops.capture.outlook import LANES, Outlook, book_saved, look
from ops.capture.windows import Memory
from pm import clock
from pm.alerts import alerts
from pm.book.schema import Lane
from pm.errors import CannotDo
from pm.files import write_whole
from pm.workspace import Workspace

PROOF_WANTED, PROOF = "login-proof-wanted", "login-proof"  # the answer is empty, or the cause and the fix
_MEMORY = "poller.json"
_WORKED = ("ok", "partial", "failed", "blocked")


class Tick(Struct, kw_only=True):
    time: datetime
    started: Lane | None = None
    status: str | None = None
    waiting: dict[Lane, str] = {}  # why each other lane did not start


def tick(workspace: Workspace) -> Tick:
    now = clock.now()
    ticks = (stamps.read_time(workspace, name) for name in ("polled", "poll-failed"))
    last_tick = max(filter(None, ticks), default=now)
    stamps.write_time(workspace, "polled", now)
    saved = book_saved(workspace)
    if stamps.path(workspace, PROOF_WANTED).exists():
        _prove_login(workspace)
        return Tick(time=now, waiting=dict.fromkeys(LANES, "this tick tested the login"))
    if stamps.night_is_running(workspace, now):
        return Tick(time=now, waiting=dict.fromkeys(LANES, "a night is running"))
    if windows.is_settling(saved, now):
        return Tick(time=now, waiting=dict.fromkeys(LANES, "the book was saved under two minutes ago"))

    outlook = look(workspace, now)
    memory = _remember(workspace, outlook, last_tick, now)
    waiting = {lane: why for lane in LANES if (why := windows.why_wait(lane, outlook, memory, saved, now))}
    if any(queue.has_work for queue in outlook.queues.values()):
        waiting = _check_power(outlook) | waiting
    else:
        stamps.remove(workspace, "window")  # no work is waiting any more
    lane = next((lane for lane in LANES if lane not in waiting), None)
    return Tick(time=now, started=lane, status=lane and _start(workspace, lane, memory, now), waiting=waiting)


def _remember(workspace: Workspace, outlook: Outlook, last_tick: datetime, now: datetime) -> Memory:
    """The poller's memory, with a night just slept through, and without whatever no longer waits."""
    kept = stamps.load(workspace, _MEMORY, Memory) or Memory()
    memory = Memory({lane: each for lane, each in kept.backoffs.items() if outlook.queues[lane].runnable})
    if (hours := outlook.hours) and outlook.queues["night"].runnable:
        concluded = stamps.read_time(workspace, "concluded")
        night = windows.slept_through(hours, last_tick, concluded, book_saved(workspace), now)
        if night and "watchdog-silent" not in alerts(workspace):  # else it was the poller that was out
            write_whole(stamps.path(workspace, "slept-through"), f"{night}\n")
        memory.missed_a_night = (kept.missed_a_night or bool(night)) and not clock.inside(hours, now)
    if memory != kept:
        stamps.save(workspace, _MEMORY, memory)
    return memory


def _check_power(outlook: Outlook) -> dict[Lane, str]:
    """Hold the machine awake for the queued work, and say which lanes the power rules out."""
    from ops.machine.power import read_power, stay_awake

    power = read_power()
    if power.mains and outlook.keep_awake:
        stay_awake(int(1.5 * windows.TICK.total_seconds()))
    return {lane: why for lane in LANES if (why := power.refusal(lane, outlook.min_battery_percent))}


def _start(workspace: Workspace, lane: Lane, memory: Memory, now: datetime) -> str:
    from ops.capture.launch import CRASHED, run_night

    owed, concluded = stamps.read_time(workspace, "window"), stamps.read_time(workspace, "concluded")
    if not owed or (concluded and concluded >= owed):
        stamps.write_time(workspace, "window", now)
    status, said = run_night(workspace, lane)
    ended = clock.now()
    stamps.write_time(workspace, "polled", ended)  # no scheduler ticks while this one lasts
    if status == "running":
        return status
    memory.backoffs[lane] = windows.backoff_after(
        status, memory.backoffs.get(lane), book_saved(workspace), ended
    )
    memory.missed_a_night &= not (lane == "night" and status in _WORKED)
    stamps.save(workspace, _MEMORY, memory)
    if status == CRASHED:
        raise CannotDo(f"The {lane} lane's run ended without a status.", said)
    return status


def _prove_login(workspace: Workspace) -> None:
    from ops.capture.launch import run_canary
    from ops.capture.repositories import unreadable

    stamps.remove(workspace, PROOF_WANTED)
    write_whole(stamps.path(workspace, PROOF), unreadable(workspace) or run_canary(workspace) or "")
