"""A conversation's checkpoint: what a summary or another account must not lose, in one private file."""

from ops.day import checkout, conversations, store
from ops.day.conversations import Conversation
from pm.errors import NightError
from pm.text import fenced, one_line

_NAME = "checkpoint.md"


def write(session: str, why: str) -> str:
    """Returns its path. `why` ends "Written before …". The next start of the conversation points to it."""
    conversation = conversations.load(session)
    store.write(conversation.file(_NAME), _page(conversation, why))
    with conversations.changing(session) as conversation:
        conversation.checkpoint_unread = True
    return conversation.file(_NAME)


def pointer(conversation: Conversation) -> str:
    """Three lines for Claude."""
    request = (
        f"The person's request is in {conversation.request}, word for word. It outranks any summary of it."
        if conversation.request
        else "No long request is open, so the person's last prompts there say what is wanted."
    )
    return (
        f"A checkpoint of this conversation is in {conversation.file(_NAME)}.\n{request}\n"
        "Read the checkpoint before you go on: it has the last prompts, the files edited and the git state."
    )


def _page(conversation: Conversation, why: str) -> str:
    request = store.read(conversation.request).strip("\n") if conversation.request else ""
    earlier = [f"An earlier request: {file}" for file in conversation.earlier_requests]
    sections = {
        "The request": [request or "None is open.", *earlier],
        "The last prompts, oldest first": [fenced(prompt) for prompt in conversation.prompts] or ["None."],
        "Files edited": ["\n".join(f"- {one_line(file, 1000)}" for file in conversation.edited) or "None."],
        "Git": ["\n".join(_git_state(conversation))],
    }
    top = f"Written before {why}, on {store.local('%Y-%m-%d at %H:%M')}, in {conversation.cwd}."
    parts = (part for title, texts in sections.items() for part in (f"# {title}", *texts))
    return "\n\n".join([top, *parts]) + "\n"


def _git_state(conversation: Conversation) -> list[str]:
    if not conversation.checkout:
        return ["This folder is in no git checkout."]
    try:
        return checkout.position(conversation.checkout, named=200)
    except NightError as error:  # the person's words matter more
        return [f"Not known: {one_line(error.cause)}"]
