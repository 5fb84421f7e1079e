"""What a pull request says of its jobs. Agents' words are masked, and can link, close or mention nothing."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from fence.credentials import masked
from health import summary
from health.assessment import Assessment
from health.judge.rules import JUDGES_RULES
from pm import commit_message
from pm.job import Job, Reason
from pm.text import code, fenced, markdown_line, one_line, plural
from pm.workspace import Workspace

Assessed = tuple[Job, Assessment | None]

_LONGEST_PART = 25_000  # GitHub takes 65,536 characters in all
_LONGEST_LINE = 1500
_QUESTION_LINES = 30
_ITEM = re.compile(r"^ *([-*+]|\d+[.)]) +", re.MULTILINE)
_LINK = re.compile(r"^(Closes|Refs) \S+$", re.MULTILINE)  # these have a part of their own
_NOTHING = re.compile(r"\W*((nothing|none)( \w+){0,2}\W*)?", re.IGNORECASE)
_WORD = re.compile(r"(?:`[^`]+`|\S)+")
_PUNCTUATED = re.compile(r"([(\"']*)(.*?)([)\"'.,;:!?]*)")
_ACTS = re.compile(r"`.+`|@\w|[#!]\d|://|\bwww\.|\b(?:[A-Z][A-Z0-9]*|gh)-\d")
# A squash may take the description for its message, where backticks shield nothing.
_ACTS_IN_A_COMMIT = re.compile(r"(?<=#)(?=\d)|(?<=/issues/)|(?<=\[)(?=skip|ci |no ci|actions )", re.I)


def inert(text: str) -> str:
    """`text` as one line of markdown that reads as prose. Whatever a forge would act on is set as code."""

    def word(found: re.Match[str]) -> str:
        parts = _PUNCTUATED.fullmatch(found[0])
        if not parts or not _ACTS.search(parts[2]):
            return markdown_line(found[0])
        bare = parts[2].replace("`", "")
        return parts[1] + code(_ACTS_IN_A_COMMIT.sub("\u2060", bare) if " " in bare else bare) + parts[3]

    return _WORD.sub(word, one_line(_public(text), _LONGEST_LINE))


def is_doubted(job: Job, assessment: Assessment | None) -> bool:
    """Work that the person has accepted by hand has had its warnings read."""
    warned = bool(assessment and any(finding.severity != "info" for finding in assessment.findings))
    return bool(job.broken_by) or (warned and job.reason != Reason.BY_HAND)


def parts(
    workspace: Workspace, jobs: Sequence[Assessed], issues: Mapping[str, bool], remarks: Sequence[str]
) -> dict[str, str]:
    """`issues` says of each whether this finishes it. `remarks` are the runner's own."""
    several = len(jobs) > 1
    summaries, evidence = [], []
    for job, assessment in jobs:
        summaries.append("\n\n".join([*([f"**{inert(job.title)}**"] if several else []), *_summary(job)]))
        heading = f"**Evidence for {code(job.key)}**" if several else "**Evidence**"
        evidence.append(f"{heading}\n\n" + "\n".join(_evidence(workspace, job, assessment)))
    links = [f"{'Closes' if finished else 'Part of'} {issue}" for issue, finished in issues.items()]
    signed = ["<sub>Written by a coding agent, and checked by Night Orders.</sub>"] if jobs else []
    return {
        "summary": _as_many_as_fit(summaries),
        "evidence": "\n\n".join([_as_many_as_fit(evidence), *signed]),
        "links": "\n\n".join([*links, *remarks]),
    }


def revised(job: Job, commit: str) -> str:
    return f"Revised {code(job.key)} in {commit}.\n\n{inert(job.revised) or 'Its agent left no report.'}"


def not_pushed(job: Job, why: str) -> str:
    return f"{code(job.key)} has been revised, but that is not pushed. {inert(why)}"


def not_revised(job: Job, revision: Job | None) -> str:
    if not (revision and job.revision_failure):
        return f"{code(job.key)} is unchanged: its revision was called off."
    if revision.outcome == "blocked":
        return f"{code(job.key)} is unchanged so far. {question(revision)}"
    asks = revision.closing.need if revision.closing and revision.closing.asks else ""
    said = [inert(text) for text in (revision.revised, asks) if text not in revision.detail]
    return "\n\n".join(
        [f"{code(job.key)} is unchanged: its revision {revision.state}. {inert(revision.detail)}", *said]
    )


def question(job: Job) -> str:
    """Of a blocked job, with what its agent wrote above it, which may hold the options."""
    closing = job.closing
    said = f"{closing.text}\n\n{closing.need if closing.asks else ''}" if closing else job.message
    plain = re.sub(r"\n{3,}", "\n\n", re.sub(r"NIGHT-BLOCKED:? *", "", masked(said)))
    quoted = "\n".join(f"> {inert(line)}".rstrip() for line in plain.strip().split("\n")[-_QUESTION_LINES:])
    return (
        f"The coding agent that works on this is blocked. It says:\n\n{quoted}\n\n"
        "The next comment by somebody with write access is taken as the answer, and the work goes on."
    )


def _summary(job: Job) -> Iterator[str]:
    if not (closing := job.closing):
        yield "Its agent left no report."
        return
    # A commit's message tells of the whole diff, where the report of a revision may tell of a detail.
    body = commit_message.body_of(masked(job.reworded or commit_message.draft(job)))
    paragraphs = filter(str.strip, re.split(r"\n\s*\n", _LINK.sub("", body)))
    yield "\n\n".join(map(_paragraph, paragraphs)) or inert(closing.did)
    if not _NOTHING.fullmatch(closing.decided):
        yield f"Decided: {inert(closing.decided)}"
    if closing.asks:
        yield f"Open question: {inert(closing.need)}"


def _paragraph(text: str) -> str:
    """Unwrapped, since a forge shows each break of a line. A list stays one."""
    prose, *listed = _ITEM.split(text)
    items = (f"{mark} {inert(item)}" for mark, item in zip(listed[::2], listed[1::2], strict=True))
    return "\n".join(filter(None, (inert(prose), *items)))


def _evidence(workspace: Workspace, job: Job, assessment: Assessment | None) -> Iterator[str]:
    commands = " and ".join(inert(f"`{check.command.replace('`', ' ')}`") for check in job.checks)
    yield f"- Check: {commands}{'. ' if commands else ''}{inert(summary.check(job, assessment))}"
    if job.reason == Reason.BY_HAND and job.outcome != "done":
        yield "- Accepted by a person, not by its check."
    if job.decided and not job.decided.passed:
        # Not its first line, which may have been cut inside a secret. Indented, no line can end our part.
        tail = masked(job.decided.tail).partition("\n")[2]
        if output := summary.check_output(workspace, replace(job.decided, tail=tail)):
            yield textwrap.indent(fenced(_ACTS_IN_A_COMMIT.sub("\u2060", _public(output))), "  ")
    if job.broken_by:
        yield f"- **Warning:** its check fails together with {code(job.broken_by)}."
    yield f"- Judge: {inert(summary.judge(assessment))}"
    judged = assessment.judgement.points if assessment and assessment.judgement else []
    for point in (point for point in judged if point.adverse):
        yield f"  - **{point.verdict.capitalize()}:** {inert(point.text).rstrip('.')}. {inert(point.why)}"
    for finding in assessment.findings if assessment else []:
        if finding.severity != "info" and finding.rule not in JUDGES_RULES:
            yield f"- **Warning:** {inert(finding.message)}"


def _public(text: str) -> str:
    return masked(text).replace(f"{Path.home()}/", "~/")


def _as_many_as_fit(sections: list[str]) -> str:
    text = ""
    for index, section in enumerate(sections):
        if len(text + section) > _LONGEST_PART:
            return f"{text}And {plural(len(sections) - index, 'more job')}."
        text += f"{section}\n\n"
    return text.strip()
