"""The scripted model, with what only tests ask of it."""

from ops.rehearsal import model
from ops.rehearsal.turns import ModelRequest, Turn


class ScriptedModel(model.ScriptedModel):
    def converse(self, match: str, *turns: Turn) -> None:
        """Queue `turns` for an interactive Claude Code, once `match` is anywhere in its conversation.

        Its side requests, such as for a title, quote the prompt but offer no tools, and use up no turn.
        """
        self.queue(lambda request: bool(request.body.get("tools")) and match in all_said(request), turns)

    def prompts(self, match: str) -> list[str]:
        """What each run, first or resumed, was told in conversations that `match`."""
        told = [(h.session, h.prompt) for h in self.requests if h.prompt and match in h.opening]
        return [prompt for _, prompt in dict.fromkeys(told)]  # a retried request repeats its prompt


def all_said(request: ModelRequest) -> str:
    """Every text in a Claude Code conversation, with what tools and hooks have said."""
    return "\n".join(_texts(request.body.get("messages")))


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        return _texts([value.get("content"), value.get("text")])
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []
