"""`night top`: the night's side and the day's in one record, and its short form for the band."""

from __future__ import annotations

import os
import sys
import time

from ops.day import conversations, statusline, store, summary
from pm.day.lines import fit, in_words
from pm.places import workspace_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ops.day.conversations import Conversation


def view(night: dict[str, Any], live: list[Conversation]) -> dict[str, Any]:
    """`night` is a workspace's summary, or empty."""
    today = store.local("%Y-%m-%d")
    recent = conversations.changed_since(time.time() - 25 * 3600)
    # Only the status line hears what a conversation costs.
    active = [each for each in recent if each.prompts and store.local("%Y-%m-%d", each.since) == today]
    by_day = sum(each.cost_by_day.get(today, 0) for each in recent)
    by_night = night.get("cost_by_day", {}).get(today, 0)
    return {
        "jobs": night.get("jobs", []),
        "loops": night.get("loops", []),
        "conversations": [_described(each, night) for each in sorted(live, key=lambda each: each.pid_seen)],
        "cost_today": {
            "usd": round(by_day + by_night, 6),
            "conversations_usd": round(by_day, 6),
            "nights_usd": round(by_night, 6),
            "conversations_of_unknown_cost": sum(each.cost_usd is None for each in active),
        },
        "waiting": night.get("waiting", []),
    }


def short(shown: dict[str, Any], columns: int) -> str:
    """Empty when no job runs, nothing waits, and there is one conversation at most."""
    jobs, live, cost = shown["jobs"], shown["conversations"], shown["cost_today"]
    waits = in_words(each["kind"] for each in shown["waiting"])
    goals = [each["goal"] for each in live if each["goal"]]
    if not (jobs or waits or goals or len(live) > 1):
        return ""
    asking = [os.path.basename(each["place"]) for each in live if each["state"] == "asking"]
    loops = sum(bool(each["next_due"]) for each in shown["loops"])
    at_least = "at least " if cost["conversations_of_unknown_cost"] else ""
    keys = ", ".join(job["id"] for job in jobs)
    parts = [
        [(4, f"running {keys}"), (7, f"{len(jobs)} running")] if jobs else [],
        [(0, f"{loops} {'loop' if loops == 1 else 'loops'}")] if loops else [],
        [(2, f"{len(live)} conversations")] if len(live) > 1 else [],
        [(5, f"asking in {', '.join(asking)}"), (8, f"{len(asking)} asking")] if asking else [],
        *([(3, f"goal: {goal}"[:50])] for goal in goals),
        [(1, f"{at_least}${cost['usd']:,.2f} today")] if cost["usd"] else [],
        [(6, ", ".join(waits)), (9, "needs you")] if waits else [],
    ]
    return fit(parts, columns)


def band() -> None:
    """`night top --short`, which the plugin runs every few seconds in each conversation."""
    if store.is_on("band") and not os.environ.get("NIGHT_UNATTENDED"):
        shown = view(summary.last_known(workspace_path()), conversations.maybe_live())
        if text := short(shown, statusline.columns()):
            sys.stdout.buffer.write(text.encode() + b"\n")


def _described(conversation: Conversation, night: dict[str, Any]) -> dict[str, Any]:
    login = {"CLAUDE_CONFIG_DIR": conversation.config_dir, "NIGHT_ACCOUNT": conversation.account}
    goal = conversation.goal
    since = store.local("%Y-%m-%dT%H:%M:%S%z", conversation.since)
    return {
        "id": conversation.id,
        "pid": conversation.pid,
        "place": conversation.checkout or conversation.cwd,
        "account": statusline.account_name(login, night),
        "model": conversation.model or None,
        "state": conversation.state,
        "since": f"{since[:-2]}:{since[-2:]}",
        "goal": goal["text"] if goal and not goal["ended"] else None,
        "cost_usd": conversation.cost_usd,
    }
