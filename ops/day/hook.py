"""`night-hook`: the one command that the plugin runs, for every event. Whatever happens, it exits 0."""

import gc
import json
import os
import sys

# Each part is a module of that name in `ops/day/parts/`, with `handle(event)`, and has a switch of that name.
# They run in this order. `.claude-plugin/hooks.json` must register every event that is named here.
PARTS = {
    "guard": "PreToolUse",
    "position": "SessionStart",
    "handover": "SessionStart",
    "request": "UserPromptSubmit",
    "checkpoint": "PreCompact SessionStart",
    "parallel": "SessionStart UserPromptSubmit PreToolUse Stop",
    "knowledge": "PreToolUse",
    "goal": "SessionStart Stop",
    "notice": "SessionStart UserPromptSubmit PostToolUse Stop",
    # After those, so that it knows whether one has kept the turn going.
    "activity": "SessionStart UserPromptSubmit PermissionRequest PostToolUse PostToolUseFailure Notification "
    "Stop StopFailure SessionEnd",
    "answer": "PermissionRequest",  # last, since it waits
}
_OTHER_SWITCHES = ("band", "readings")

USAGE = """\
Usage: night-hook < EVENT.json

  The hook of the Night Orders plugin for Claude Code. It always exits 0.
  Failures are logged in {log}

  To turn a part off, create {switch}.PART
  To turn all off, create {switch}

Parts:
"""


def dispatch(sent: bytes) -> str:
    from ops.day import store
    from ops.day.event import Event

    event = Event(json.loads(sent.decode("utf-8-sig", errors="replace")))
    for name, events in PARTS.items():
        if event.name in events.split() and store.is_on(name):
            try:
                __import__(f"ops.day.parts.{name}", fromlist=["handle"]).handle(event)
            except (Exception, SystemExit) as error:
                store.log_failure(f"{name} on {event.name}", error)
    answer = event.answer()
    return json.dumps(answer) + "\n" if answer else ""


def usage() -> str:
    from ops.day import store
    from pm.places import day_path

    rows = (f"  {name:11}{'on' if store.is_on(name) else 'off'}\n" for name in (*PARTS, *_OTHER_SWITCHES))
    return USAGE.format(log=day_path("day.log"), switch=store.switch()) + "".join(rows)


def main() -> None:
    gc.disable()  # this, and skipping Python's shutdown, spares a tool call a tenth of the wait
    try:
        if sys.argv[1:] in (["--help"], ["-h"]) or sys.stdin.isatty():
            said = usage()
        else:
            sent = sys.stdin.buffer.read()
            # An administrator's plugins are loaded even in a night's runs, which are no conversations.
            said = "" if os.environ.get("NIGHT_UNATTENDED") else dispatch(sent)
        os.write(1, os.fsencode(said))
    except BaseException as error:
        _log(error)
    os._exit(0)


def _log(error: BaseException) -> None:
    try:
        from ops.day import store

        store.log_failure("night-hook", error)
    except BaseException:  # the installation is broken, or half replaced
        pass


if __name__ == "__main__":
    main()
