"""The daytime guard, which `night-guard` runs alone."""

from fence.guard import ruling
from ops.day.event import Event


def handle(event: Event) -> None:
    if event.text("tool_name") == "Bash" and (found := ruling(event.payload, night=False)):
        denied, message = found
        answer = event.refuse_tool if denied else event.tell_claude
        answer(message)
