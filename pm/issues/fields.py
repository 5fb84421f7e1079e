"""The fields that an issue's text may set. They narrow the charter's limits, and never widen one."""

from typing import Any

from pm.book import outline
from pm.book.dials import Spec, find, nearest, specs
from pm.book.form import Form, is_sentence
from pm.book.schema import Charter, Order
from pm.book.source import Setting, Source

_ANYBODYS = ("budget", "attempts", "frozen", "review")
_MAINTAINERS = (*_ANYBODYS, "check", "dir", "mutex", "out_of_scope", "if_blocked")
_PLAIN_WORDS = ("definition_of_done", "needs", "after", "issue")  # these stay part of the text


def fields_in(text: str, charter: Charter, source: Source, *, by_stranger: bool) -> dict[str, Any]:
    """What cannot be read is an error in `source`, and what has no effect is a warning."""
    form = Form(specs(Order), source)
    for setting in outline.flattened(outline.read(text.split("\n"), Source(source.name)).settings):
        spec = find(setting.label, form.specs)
        if not spec:
            if (meant := nearest(setting.label, form.specs.values(), by_words=False)) and meant.dial.limit:
                source.warn(setting.line, f"`{setting.label}` sets nothing. Did you mean `{meant.label}`?")
        elif spec.name in _PLAIN_WORDS or _is_prose(setting, spec):
            continue
        elif spec.name not in (_ANYBODYS if by_stranger else _MAINTAINERS):
            whose = "a stranger's issue" if spec.name in _MAINTAINERS else "an issue"
            fix = "You can give it as a flag of `night order --issue`."
            source.warn(setting.line, f"`{spec.label}` has no effect in {whose}. {fix}")
        elif spec.name == "check" and not setting.text.startswith(("`", "~~~")):
            source.warn(setting.line, "`Check` has no effect here. If it is a command, put it in backticks.")
        else:
            form.take(setting)
    for name, dial in (("budget", "job_budget_usd"), ("attempts", "attempts")):
        if form.values.get(name, 0) > getattr(charter, dial):
            del form.values[name]
            source.warn(form.lines[name], f"An issue cannot raise the charter's `{dial}`, so that holds.")
    return form.values


def _is_prose(setting: Setting, spec: Spec) -> bool:
    """As in `Review: when you have time`. But `Budget: no more than $2` is a limit, and must not be lost."""
    has_a_number = spec.type in (int, float) and any(map(str.isdigit, setting.text))
    return is_sentence(setting) and not (setting.children or has_a_number or spec.dial.kind == "text")
