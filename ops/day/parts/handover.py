"""Tells a new conversation of a handover that it could take over, lest both it and the night do it."""

from pathlib import Path

from ops.day import store
from ops.day.event import Event
from pm.places import nearest, workspace_path
from pm.text import night_command, one_line
from pm.workspace import Workspace


def handle(event: Event) -> None:
    top, workspace = nearest(event.cwd, ".git"), Workspace(Path(workspace_path(event.cwd)))
    if event.text("source") == "compact" or not (top and workspace.charter.is_file()):
        return
    if "handover" not in store.read(str(workspace.orders)).casefold():  # which spares most starts the rest
        return
    from ops.day.handover import not_yet_worked

    for order in not_yet_worked(workspace, Path(top))[:3]:
        take = f"{night_command('handover')} --take {order.key}"
        line = f'{order.key}, "{one_line(order.title, 80)}", was handed over and waits for the night.'
        event.tell_person(f"{line} To go on with it here instead, say so, or run `{take}`.")
        event.tell_claude(f"{line} If the person wants to go on with that work now, first run `{take}`.")
