"""A unified diff of the book. It is placed by its content, since the book changes while a decision waits."""

import contextlib
import difflib
import re
from functools import reduce
from itertools import takewhile

from pm.book.draft import Draft
from pm.errors import NightError
from pm.text import code
from pm.workspace import Workspace

BOOK = ("pm/CHARTER.md", "pm/ORDERS.md", "pm/LOOPS.md")
_LONGEST = 8000  # characters
_CUT = "…"  # ends a line of context, of which only the beginning has to fit
_LABEL = re.compile(r"[ \t#>*+-]*([\w-]+:(?![^\s*]))?")
_TITLE = re.compile(r"#+ |\s*[-*+] \[.\] ")
_BY_HAND = "Nothing was changed. Edit the book yourself, then answer or park the decision."


def proposed_in(message: str) -> str:
    """The last `diff` block of an agent's message that is about the book alone."""
    for block in reversed(re.findall(r"(?ms)^```(?:diff|patch) *\n(.*?)\n``` *$", message)):
        try:
            _hunks(block)
        except NightError:
            continue
        return str(block)
    return ""


def diff(before: Draft, after: Draft, context: int = 3) -> str:
    texts = (draft.source().text for draft in (before, after))
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in texts)
    return "\n".join(difflib.unified_diff(old, new, before.name, after.name, lineterm="", n=context))


def diff_to_keep(before: Draft, after: Draft, context: int) -> str:
    """For a decision. Any value may be a token, so its context has only labels and titles."""

    def short(line: str) -> str:
        is_title = _TITLE.match(line) and before.name != BOOK[0]  # in the charter it may be a YAML comment
        label = found[0] if (found := _LABEL.match(line)) else ""
        kept = "".join(takewhile(str.isprintable, line)) if is_title else label
        return line if kept == line else kept + _CUT

    return re.sub(r"(?m)^ (.*)", lambda found: f" {short(found[1].rstrip())}", diff(before, after, context))


def patch_for(before: Draft, after: Draft) -> str:
    """With the least context that places it."""
    for context in (0, 1, 3, 6, 12, 24, 48):
        patch = diff_to_keep(before, after, context).rstrip()  # as it reads back from the decisions
        with contextlib.suppress(NightError):
            [hunks] = _hunks(patch).values()
            placed = reduce(_with_hunk, hunks, before).source().text.strip() == after.source().text.strip()
            if placed and (context or "\n-" in patch):  # lines that are only added need a place
                return patch
    raise NightError(f"That change cannot be written as a patch to {before.name}.", "Make it yourself.")


def patched(workspace: Workspace, patch: str) -> list[tuple[Draft, Draft]]:
    """Each file as it is and as it would be. Writes nothing."""
    changes = []
    for name, hunks in _hunks(patch).items():
        before = Draft.read(workspace.root / name, workspace.root)
        changes.append((before, reduce(_with_hunk, hunks, before)))
    return changes


def _hunks(patch: str) -> dict[str, list[list[str]]]:
    if len(patch) > _LONGEST or not re.sub(r"[\n\t]", "", patch).isprintable():
        raise NightError(
            "The patch is too long to review, or holds a character that cannot be seen.", _BY_HAND
        )
    files: dict[str, list[list[str]]] = {}
    bare = re.sub(r"(?m)^(?:diff |index |\\).*\n?", "", patch)
    lead, *parts = re.split(r"(?m)^--- (\S+).*\n\+\+\+ (\S+).*\n", bare)
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        names = {re.sub("^[ab]/", "", name) for name in (old, new)}
        if len(names) > 1 or not names <= set(BOOK):
            raise NightError(
                f"The patch touches {code(new)}, and may touch only {', '.join(BOOK)}.", _BY_HAND
            )
        hunks = (hunk.rstrip("\n").split("\n") for hunk in re.split(r"(?m)^@@.*\n", body) if hunk.strip())
        files.setdefault(names.pop(), []).extend(hunks)
    lines = [line for hunks in files.values() for hunk in hunks for line in hunk]
    if lead.strip() or not lines or any(line[:1] not in " +-" for line in lines):
        raise NightError("The patch is not a unified diff.", _BY_HAND)
    return files


def _with_hunk(draft: Draft, hunk: list[str]) -> Draft:
    lines = [line.rstrip() for line in draft.source().text.removesuffix("\n").split("\n")]
    old, new = ([line for line in hunk if line[:1] != sign] for sign in "+-")
    places = _places(lines, old) if old else [len(lines)]
    if new and _places(lines, new) and (not places or len(new) > len(old)):
        return draft  # it has been applied
    if len(places) != 1:
        fits = "fits in several places of" if places else "no longer fits"
        raise NightError(f"The patch {fits} {draft.name}.", _BY_HAND)
    [at] = places
    for line in hunk:
        if line.startswith("-"):
            draft = draft.with_lines([], at, replacing=1)
        else:
            draft = draft.with_lines([line[1:]], at) if line.startswith("+") else draft
            at += 1
    return draft


def _places(lines: list[str], wanted: list[str]) -> list[int]:
    starts = range(len(lines) - len(wanted) + 1)
    return [at for at in starts if all(map(_fits, lines[at : at + len(wanted)], wanted))]


def _fits(line: str, of_the_hunk: str) -> bool:
    sign, text = of_the_hunk[:1], of_the_hunk[1:].rstrip()
    return line.startswith(text[:-1]) if sign == " " and text.endswith(_CUT) else line == text
