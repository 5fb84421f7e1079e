"""A job's commit message: its agent's draft, in the repository's form, with nothing in it that acts.

Forges and CI take orders from commit messages. Only the order's own words may give one.
"""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pm.job import Job
from pm.text import printable

_WIDTH = 72
_LONGEST_LINE = 100  # for a subject too; it is commitlint's limit
_LONGEST_DRAFT = 6000
_FEWEST_TO_TELL = 3  # subjects
_CODE = " " * 4

_TYPES = ("build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test")
_MISNAMED = {"feature": "feat", "bugfix": "fix", "doc": "docs", "tests": "test"}
_TYPED = re.compile(r"([A-Za-z]+)((?:\([^()]+\))?!?): +(\S.*)")

_VERB = r"\b(?:clos|fix|resolv|implement|complet|reopen)(?:e|es|ed|s|ing)?\b(?:\s*:\s*|\s+)(?:issues?\s+)?"
_AND = r"(?:\s*,\s*|\s+)?(?:and\s+)?"
_SKIP = r"\[\s*(?:(?:skip|no)[\s_-]*(?:ci|actions)|(?:ci|actions)[\s_-]*skip)\s*\]|\*\*\*NO_CI\*\*\*"
_MENTION = r"(?<![^\W_])@[A-Za-z0-9][\w-]*(?:/[\w.-]*\w)?"
_CREDITS = "signed-off|co-authored|co-developed|reviewed|approved|acked|tested|reported|suggested|helped"
_TRAILER = rf"(?:(?:{_CREDITS})-by|skip-checks|release-as|change-id|night-job|night-id)"
_CODE_BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,})[^\n]*\n(.*?)^[ \t]*\1", re.DOTALL | re.MULTILINE)
# Git and mail take a rule for the end of the message.
_DROPPED_LINE = re.compile(
    rf"\s*(?:{_TRAILER}\s*:.*|[-=]{{3,}}\s*|.*-- >8 --.*|`{{3,}}\w*\s*)", re.IGNORECASE
)
_OWN_LINE = re.compile(r"\s*(?:[-*+]|\d+[.)]) +|(?=BREAKING[ -]CHANGE: |[A-Z][\w-]*: )")
_OUR_TRAILERS = re.compile(r"^[ \t]*Night-(?:Job|Id):.*\n?", re.MULTILINE)
_TRAILER_LINE = re.compile(r"[A-Za-z][\w-]*: .+")


@dataclass(frozen=True)
class Style:
    """How a repository writes its commits."""

    subjects: tuple[str, ...] = ()  # the latest
    rules: tuple[str, ...] = ()  # files that may say more
    conventional: bool = False
    stock_types: bool = False  # a linter allows no others
    team: str = ""  # whose issues in Linear a commit can close


def style_of(subjects: Sequence[str], rules: Sequence[str], linter: str, team: str = "") -> Style:
    """`linter` is the text of commitlint's configuration."""
    typed = [found for subject in subjects if (found := _TYPED.fullmatch(subject)) and found[1] in _TYPES]
    by_habit = len(typed) >= max(_FEWEST_TO_TELL, 0.7 * len(subjects))
    linted = "conventional" in linter
    return Style(
        tuple(subjects), tuple(rules), linted or by_habit, linted and "type-enum" not in linter, team
    )


def draft(job: Job) -> str:
    """Without an agent's, the title and what each attempt did: a later one may only have mended a detail."""
    written = (attempt.commit_message for attempt in reversed(job.kept_attempts))
    # A second report on the same files corrects the first.
    reports = {each.tree or n: each.closing for n, each in enumerate(job.kept_attempts) if each.closing}
    did = dict.fromkeys(closing.did for closing in reports.values())
    return next(filter(None, written), job.first_draft) or "\n\n".join([job.title or job.key, *did])


def directives(title: str, text: str = "") -> tuple[str, ...]:
    """What the person's words ask a commit to do. In `text`, only a sentence of its own closes or skips."""
    text, flags = _CODE_BLOCK.sub("", text), re.IGNORECASE | re.MULTILINE
    # A tracker's key ends its clause, or "Fix UTF-8 decoding" would name one.
    reference = _reference(r"(?-i:[A-Z][A-Z0-9]*)(?=-\d+(?:[.,;:)]| and |\s*$))")
    act = rf"(?:{_VERB}{reference}(?:(?:,? and |, ?){reference})*|{_SKIP})"
    sentences = re.findall(rf"(?:^[\s*-]*|[.;] +)({act}(?:,? (?:and )?{act})*)(?=[.;]|\s*$)", text, flags)
    found = re.findall(act, "\n".join([title, *sentences]), flags)
    mentions = re.findall(_MENTION, f"{title}\n{text}")
    return tuple(dict.fromkeys(" ".join(each.split()) for each in (*found, *mentions)))


def defused(text: str, allowed: Collection[str] = (), team: str = "") -> str:
    """`text` closing no issue, mentioning nobody and skipping no CI, but as the `allowed` directives do."""
    reference = _reference(f"GH|{re.escape(team)}" if team else "GH")
    kept = {part.casefold() for each in allowed for part in (each, *re.split("[, ]+", each))}

    def plain(found: re.Match[str]) -> str:
        if found[0].casefold() in kept:
            return found[0]
        place, number = re.findall(r"(?:\w+://[^/]+/)?(.*?)(?:[#!-]|/[\w-]+/)(\d+)$", found[0])[0]
        return f"{place} issue {number}".lstrip()

    def mention(found: re.Match[str]) -> str:
        before = found.string[: found.start()]
        if found[0].casefold() in kept or re.search(r"https?://\S*/\Z", before):
            return found[0]
        # Code would be wrong without its `@`.
        is_code = "/" in found[0] or before.count("`") % 2 or before.rpartition("\n")[2].startswith(_CODE)
        return ("@\u2060" if is_code else "") + found[0][1:]

    def skip(found: re.Match[str]) -> str:
        return found[0] if found[0].casefold() in kept else f"({found[0].strip('[]*')})"

    for pattern, instead in (
        (_MENTION, mention),
        (_SKIP, skip),
        (rf"\b({_TRAILER})\s*:+", r"\1"),
        (rf"{_VERB}(?:{reference}{_AND})+", lambda found: re.sub(reference, plain, found[0], flags=re.I)),
    ):
        # Again and again, since taking one away can make another: `[[skip ci]]`, `@@name`.
        while (changed := re.sub(pattern, instead, text, flags=re.IGNORECASE)) != text:
            text = changed
    return text


def compose(job: Job, written: str, style: Style, remark: str = "") -> str:
    """The message for the draft `written`. One that the person has written stays as it is."""
    own = job.reworded or (job.first_reworded if written.split() == job.first_reworded.split() else "")
    text = own or _shaped(job, written, style)
    wanted = [each for each in job.directives if not each.startswith("@")]
    if job.issue and not re.search(rf"{_VERB}{re.escape(job.issue)}\b", f"{text} {wanted}", re.IGNORECASE):
        wanted.append(f"{'Closes' if job.kind == 'order' else 'Refs'} {job.issue}")
    said = " ".join(text.casefold().split())
    lacking = [each for each in wanted if not re.search(rf"{re.escape(each.casefold())}(?!\d)", said)]
    message = "\n\n".join(filter(None, [text, _wrapped(remark), "" if own else "\n".join(lacking)]))
    theirs = [] if own else [line for line in _trailers(job.first_reworded) if line not in message]
    return with_trailers(message, *theirs, f"Night-Job: {job.key}", f"Night-Id: {job.uid}")


def with_trailers(message: str, *trailers: str) -> str:
    """In the block of trailers that the message ends with, or else in a new one."""
    last = _trailers(message)
    new = [trailer for trailer in trailers if trailer not in last]
    gap = [] if last or not new else [""]
    return "\n".join([message.strip(), *gap, *new, ""])


def body_of(written: str) -> str:
    """Of a draft, without its subject and its trailers."""
    lines = written.strip()[:_LONGEST_DRAFT].split("\n")[1:]
    return "\n".join(line for line in lines if not _DROPPED_LINE.fullmatch(line))


def editable(message: str) -> str:
    """Without the trailers by which the runner knows its commits."""
    return _OUR_TRAILERS.sub("", message).strip()


def subject_line(subject: str, style: Style) -> str:
    if not style.conventional:
        return subject
    kind, scope, rest = found.groups() if (found := _TYPED.fullmatch(subject)) else ("", "", subject)
    kind = _MISNAMED.get(kind.lower(), kind.lower())
    if not kind or (kind not in _TYPES and (style.stock_types or not subject[0].islower())):
        kind, scope, rest = "fix" if re.match(r"fix\b", subject, re.IGNORECASE) else "chore", "", subject
    word = re.split(r"[\s,:;]", rest)[0]
    if word[:1].isupper():  # which commitlint allows only in quotes
        rest = (word.lower() if word[1:] == word[1:].lower() else f"`{word}`") + rest[len(word) :]
    return f"{kind}{scope}: {rest.rstrip('. ') or 'change files'}"


def _trailers(message: str) -> list[str]:
    _, gap, last = message.strip().rpartition("\n\n")
    lines = last.split("\n")
    return lines if gap and all(map(_TRAILER_LINE.fullmatch, lines)) else []


def _reference(teams: str) -> str:
    url = r"https?://\S+/(?:issues|pulls?|merge_requests)/\d+"
    return rf"(?:{url}|(?:[\w.-]+(?:/[\w.-]+)*)?[#!]\d+|(?:{teams})-\d+)"


def _shaped(job: Job, written: str, style: Style) -> str:
    lines = _plain(printable(written[:_LONGEST_DRAFT]).expandtabs(4)).split("\n")
    kept = "\n".join(line.rstrip() for line in lines if not _DROPPED_LINE.fullmatch(line)).strip()
    subject, _, body = kept.partition("\n")
    subject = re.sub(r"^(?:(?:fixup|squash|amend)! *|#+ +)+", "", " ".join(subject.split())) or job.key
    subject = subject_line(defused(subject, job.directives, style.team), style)
    whole = defused(f"{subject}\n{body}", job.directives, style.team)
    subject, _, body = whole.partition("\n")
    if len(subject) > _LONGEST_LINE:
        start = textwrap.wrap(subject, _WIDTH - 1, break_on_hyphens=False)[0]
        start = start if " " in start else subject[: _WIDTH - 1]
        subject, body = f"{start}…", f"…{subject[len(start) :].strip()}\n\n{body}"
    return f"{subject}\n\n{_wrapped(body)}".strip()


def _plain(markdown: str) -> str:
    """Code and tables indented, and headings set apart, so that none is filled like prose."""
    text = _CODE_BLOCK.sub(lambda block: f"\n{textwrap.indent(block[2], _CODE)}", markdown)
    return re.sub(r"(?m)^#{2,} +(.*)", r"\1\n", re.sub(r"(?m)^(?=\|)", _CODE, text))


def _wrapped(body: str) -> str:
    """Prose is filled, and a list hangs. An indented line stays as it is, if it fits."""
    runs: list[str] = []
    for line in body.strip("\n").split("\n"):
        is_prose = bool(runs and runs[-1] and (_OWN_LINE.match(runs[-1]) or not runs[-1].startswith(" ")))
        hangs = bool(runs and (opening := _OWN_LINE.match(runs[-1])) and opening[0])
        if line and is_prose and not _OWN_LINE.match(line) and (hangs or not line.startswith(" ")):
            runs[-1] += f" {line.strip()}"
        else:
            runs.append(line)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(_filled, runs)))


def _filled(run: str) -> str:
    opening = _OWN_LINE.match(run)
    if not opening and run.startswith(" ") and len(run) <= _LONGEST_LINE:
        return run
    indent = " " * min(len(opening[0]) if opening else 0, 12)
    lines = textwrap.wrap(
        run, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    # A line that begins with `#` is lost when git next has the message edited.
    lines = [f" {line}" if line.startswith("#") else line for line in lines]
    return "\n".join(
        piece for line in lines for piece in ([line] if "://" in line else textwrap.wrap(line, _LONGEST_LINE))
    )
