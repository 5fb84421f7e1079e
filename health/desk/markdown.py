"""`REPORT.md`, which is also what `night health` prints: the verdict, what needs you, the jobs, the cost."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from health import summary
from health.desk import words
from health.desk.facts import Case
from health.desk.verdict import Need, Verdict
from pm.text import code, dollars, fenced, markdown_line, one_line, printable

_MOST_REASONS = 4


@dataclass(frozen=True)
class Style:
    """How a medium keeps other people's text as text, and marks our own."""

    text: Callable[[str, int], str]
    code: Callable[[str], str]
    quote: Callable[[str], str]
    strong: Callable[[str], str]
    heading: Callable[[int, str], str]
    block: Callable[[str], str] = printable  # several lines, as they were written


MARKDOWN = Style(
    markdown_line, code, code, "**{}**".format, lambda level, text: f"{'#' * level} {text}\n", fenced
)


def report(verdict: Verdict, style: Style = MARKDOWN) -> str:
    facts = verdict.facts
    sections = {
        "Needs you": [
            line for n, need in enumerate(verdict.needs, 1) for line in _need(verdict, n, need, style)
        ],
        "Worth knowing": [f"- {style.text(f'{n.message} {n.evidence}', 500)}" for n in verdict.notes],
        "Jobs": [
            *(line for case in verdict.worst_first(facts.listed) for line in _job(verdict, case, style)),
            *(
                f"- {style.strong(skips.title)}: {style.text(skips.sentence, 600)}"
                for skips in facts.summed_up
            ),
        ],
        "From earlier nights": [f"- {_name(case, style)}, from {case.job.date}" for case in facts.earlier],
        "Cost": [f"- {style.text(line, 500)}" for line in _cost(verdict) if line and facts.night.runs],
    }
    parts = [f"{style.heading(1, verdict.headline)}\n{words.subtitle(facts)}"]
    parts += ["\n".join([style.heading(2, name), *lines]) for name, lines in sections.items() if lines]
    return "\n\n".join(parts) + "\n"


def _need(verdict: Verdict, number: int, need: Need, style: Style) -> Iterator[str]:
    indent = " " * len(f"{number}. ")
    title, reasons = words.title(verdict.facts, need), need.reasons
    flag = "CRITICAL: " if need.severity == "critical" else ""
    yield f"{number}. {style.strong(flag + style.text(title or reasons[0].message, 300))}"
    for reason in reasons[:_MOST_REASONS]:
        message = style.text(reason.message, 400) if title or reason is not reasons[0] else ""
        evidence = one_line(reason.evidence, 400)
        if evidence:
            evidence = style.quote(evidence) if reason.job else style.text(evidence, 400)
        if message or evidence:
            yield f"{indent}- {f'{message} {evidence}'.strip()}"
    if len(reasons) > _MOST_REASONS:
        yield f"{indent}- And {len(reasons) - _MOST_REASONS} more, in REPORT.html."
    yield f"{indent}- {style.text(need.remedy.lead, 300)}: {style.code(need.remedy.command)}"


def _name(case: Case, style: Style) -> str:
    job = case.job
    return f"{style.strong(style.text(job.key, 100))} {style.text(job.title, 100)}: {words.state(case)}"


def _job(verdict: Verdict, case: Case, style: Style) -> Iterator[str]:
    job = case.job
    detail = "" if verdict.against(job) else style.text(job.doing or job.detail, 300)
    yield f"- {_name(case, style)}. {words.effort(case) if job.attempts else detail}".rstrip()
    if not job.attempts:
        return
    also = summary.also_said(job)
    lines = [
        f"Says: {one_line(job.closing.did, 240 if job.files else 2000)}" if job.closing else "",
        f"Also says: {one_line(also, 400)}" if also and job.files else "",
        f"{summary.check(job, case.assessment)} Judge: {summary.judge(case.assessment)}",
        *(concern.message for concern in verdict.minor(case)),
        *job.remarks,
    ]
    yield from (f"  - {line}" for line in [detail, *(style.text(line, 2100) for line in lines)] if line)
    if also and not job.files:
        yield "  - Its findings:"
        yield textwrap.indent(style.block(also), "    ")


def _cost(verdict: Verdict) -> Iterator[str]:
    facts = verdict.facts
    yield f"This night: {words.spend(facts)}"
    if not facts.book.unreadable:
        used = (f"{cap.name} {dollars(cap.spent_usd)} of {dollars(cap.limit_usd)}" for cap in facts.caps)
        yield f"Caps: {' · '.join(used)}"
    if trend := words.needed_trend(verdict):
        yield f"Things that needed you: {trend}"
    yield words.findings_trend(facts)
