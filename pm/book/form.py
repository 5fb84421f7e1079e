"""Settings filled into the dials of a record, with a problem for each one that does not fit."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pm.book import values
from pm.book.dials import Spec, find, nearest
from pm.book.outline import labelled
from pm.book.source import Setting, Source
from pm.text import one_line

_EMOJI = r"[^\x00-\x7f\w]"
_MARKUP = re.compile(rf"^(?:[\s>|*+_`-]|{_EMOJI}|\d+[.)]|\[.\])+|[*`\\]|[\s|_]{{1,9}}$")
_BULLET = re.compile(rf"^\s*(?:[-*+]\s+)?{_EMOJI}*")
_STRAY = re.compile(
    r"(?P<label>[^\W\d_][\w -]{0,40}?)(?: \([^()]*\))?(?: *[=|:] *| (?=\$?\d))(?P<text>\S{1,80})"
)


@dataclass
class Form:
    specs: dict[str, Spec]
    source: Source
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)

    def take(self, setting: Setting) -> bool:
        """Whether the setting is one of this form's. A blank one leaves the default."""
        spec = find(setting.label, self.specs)
        if not spec:
            return False
        self.seen.add(spec.name)
        try:
            value = values.parse(setting, spec)
        except ValueError as fix:
            secret = spec.dial.kind == "url" or spec.name in ("env", "pass_env") or not setting.text
            shown = setting.label if secret else one_line(setting.written, 80)
            self.source.error(setting.line, f"`{shown}` cannot be read. {fix}")
            return True
        if spec.dial.kind == "command" and value and values.may_be_escaped(setting, value):
            doubt = f"`{setting.label}` runs with its backslashes, which an editor may have added."
            self.source.warn(setting.line, f"{doubt} Put it in backticks, as the shell should get it.")
        if value is not None and self.values.setdefault(spec.name, value) != value:
            first = self.lines[spec.name]
            self.source.error(setting.line, f"`{setting.label}` has another value on line {first}. Keep one.")
        elif value is not None:
            self.lines.setdefault(spec.name, setting.line)
        return True

    def fill(self, settings: Iterable[Setting], elsewhere: Iterable[Spec] = ()) -> "Form":
        for setting in settings:
            if not self.take(setting):
                self.reject(setting, elsewhere)
        return self

    def reject(self, setting: Setting, elsewhere: Iterable[Spec] = ()) -> None:
        """Warn of an unknown key. One that looks like a limit is an error: a typo must never lift one."""
        label = one_line(setting.label, 80)
        unknown = f"`{label}` is not a setting here" if setting.label else "This has no label"
        meant = nearest(setting.label, [*elsewhere, *self.specs.values()])
        if not meant:
            self.source.warn(setting.line, f"{unknown}, so it sets nothing. Mend its name, or remove it.")
            return
        name = meant.name
        fix = f"Did you mean `{name}`?" if name in self.specs else f"Move `{name}` to where it belongs."
        self.source.report(setting.line, f"{unknown}. {fix}", "error" if meant.dial.limit else "warning")

    def reject_strays(self, lines: Iterable[tuple[int, str]]) -> None:
        """A limit in a form that is not read (`cap = 5`, a table row, a deep bullet) is an error too."""
        for number, line in lines:
            stray = _STRAY.fullmatch(" ".join(_MARKUP.sub("", line).split())) if len(line) < 200 else None
            spec = stray and find(stray["label"], self.specs)
            if stray and spec and spec.dial.limit and spec.name not in self.seen:
                with contextlib.suppress(ValueError):
                    values.parse(Setting("", stray["text"], number), spec)
                    self._not_read(number, spec, "error")

    def reject_indented(self, lines: Iterable[tuple[int, str]]) -> None:
        """Report a limit such as `Check: …` that is read as text: under another field, or after an emoji."""
        for number, line in lines:
            setting = labelled(_BULLET.sub("", line).strip(), number)
            spec = find(setting.label, self.specs)
            if spec and spec.dial.limit and setting.text and spec.name not in self.seen:
                self._not_read(number, spec, "warning" if is_sentence(setting) else "error")

    def _not_read(self, line: int, spec: Spec, severity: Literal["error", "warning"]) -> None:
        if severity == "error":
            self.seen.add(spec.name)  # once is enough
        fix = f"Start a bullet of its own with it, level with the others: `- {spec.name}: …`."
        self.source.report(line, f"`{spec.name}` is not read as a setting here. {fix}", severity)


def is_sentence(setting: Setting) -> bool:
    """Tells `Tests: keep them fast` from a mistyped setting."""
    words = re.match(r"(?:[^\W\d_]+[,;]?\s+){2}[^\W\d_]", setting.text)
    return not setting.label or (bool(words) and "_" not in setting.label)
