"""Keeps the person's words: the last prompts, and each long request with its follow-ups, unchanged."""

from ops.day import store
from ops.day.conversations import Conversation
from ops.day.event import Event
from pm.day.sorting import sort, typed

_PROMPTS_KEPT = 10
_LONGEST_KEPT = 4000  # of one of those, since every tool call reads the record. A request is never cut.


def handle(event: Event) -> None:
    prompt = typed(event.text("prompt"))
    if not prompt or prompt in event.conversation.scheduled:
        return
    with event.changing() as conversation:
        kept = prompt if len(prompt) <= _LONGEST_KEPT else f"{prompt[:_LONGEST_KEPT]}\n[cut short]"
        conversation.prompts = [*conversation.prompts, kept][-_PROMPTS_KEPT:]
        kind = sort(prompt, request_is_open=bool(store.modified(conversation.request)))
        if kind == "specification":
            open_request(conversation, prompt)
            event.tell_claude(f"This request is kept word for word in {conversation.request}.")
        elif kind == "follow-up":
            conversation.follow_ups += 1
            heading = f"## Follow-up {conversation.follow_ups}, {store.local('%Y-%m-%d %H:%M')}"
            store.append(conversation.request, f"\n{heading}\n\n{prompt}\n")
    if kind == "status":
        from ops.day.plan import five_lines

        lines = "\n".join(five_lines(conversation))
        event.tell_person(lines)
        event.tell_claude(
            f"The person has been shown this, measured just now. Add only what it lacks.\n{lines}"
        )


def open_request(conversation: Conversation, prompt: str) -> None:
    if conversation.request:
        conversation.earlier_requests.append(conversation.request)
    conversation.request = conversation.file(f"request-{len(conversation.earlier_requests) + 1}.md")
    conversation.follow_ups = 0
    store.write(conversation.request, f"## Request, {store.local('%Y-%m-%d %H:%M')}\n\n{prompt}\n")
