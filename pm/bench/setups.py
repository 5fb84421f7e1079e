"""A setup is a model and an effort."""

from typing import Self, get_args

from msgspec import Struct

from pm.book.schema import Effort
from pm.errors import NightError
from pm.text import code

_EFFORTS: tuple[Effort, ...] = get_args(Effort)


class Setup(Struct, frozen=True):
    model: str  # empty: the CLI's own default
    effort: Effort

    def __str__(self) -> str:
        return f"{self.model or 'default'}:{self.effort}"

    def changed_to(self, written: str) -> Self:
        """From `MODEL`, `MODEL:EFFORT` or `:EFFORT`. What is left out stays as it is here."""
        model, colon, last = written.rpartition(":")
        effort = next((each for each in _EFFORTS if colon and each == last), None)
        model = model if effort else written  # Bedrock's names end in `:0`
        mistyped = colon and not effort and not last[:1].isdigit()
        if mistyped or not written or " " in written or not written.isprintable():
            fix = f"Write MODEL or MODEL:EFFORT, with an effort among {', '.join(_EFFORTS)}."
            raise NightError(f"{code(written)} is not a setup.", fix)
        return type(self)(model or self.model, effort or self.effort)


def usual_setups(current: Setup, ladder: tuple[str, ...], families: tuple[str, ...]) -> list[Setup]:
    """The current one, one effort less, the `families` that come before its model's, and the ladder's."""
    family = next((at for at, name in enumerate(families) if name in current.model), 0)
    cheaper = (name for name in reversed(families[:family]) if not any(name in rung for rung in ladder))
    less = Setup(current.model, _EFFORTS[max(0, _EFFORTS.index(current.effort) - 1)])
    return list(
        dict.fromkeys([current, less, *(Setup(name, current.effort) for name in (*cheaper, *ladder))])
    )
