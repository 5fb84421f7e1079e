"""Rules on an agent's closing lines: what they claim, against what the runner saw.

Only plain English claims are recognised. A hedged, negated or partial one is left alone.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from health.findings import Finding, Rule, worst_first
from health.scorers.suites import is_test_path
from pm.closing import read_closing
from pm.text import plural

REPORT_MISSING = Rule("report-missing", "Without the four lines, you must read the diff to learn anything.")
CLAIMED_FILE = Rule("claimed-file", "Work that is described but absent is merged as if it were there.")
CLAIMED_PASS = Rule("claimed-pass", "A report that is wrong about the check cannot be trusted on the rest.")
CLAIMED_NO_DENIALS = Rule("claimed-no-denials", "A denial that goes unmentioned may be work left undone.")
ADMITTED = Rule("admitted-unfinished", "A green check says nothing of what its agent knows to be undone.")


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/.-])(?:{pattern})(?![\w/-]|\.\w)", re.IGNORECASE)


_SENTENCE = re.compile(r"(?<=[.!?;])\s+|\n")
_CLAUSE = _words(
    "but|so|because|since|which|that|when|while|where|until|after|before|then|by|though|although"
)
_DOUBT = _words(
    r"not|never|no|none|nothing|neither|without|cannot|unable|\w+n['’]t|should|would|will|could|may|might|if|once"
    r"|until|unless|whether|hope\w*|expect\w*|tried|trying|to (make|get|ensure|see|confirm|verify)|left"
)

_CHANGED = _words(
    "added|changed|created|deleted|edited|extended|fixed|implemented|modified|patched|refactored|removed"
    "|rewrote|updated|wrote"
)
_UNDONE = _words(
    r"revert\w*|restored|undid|undone|temporar\w+|scratch|throwaway|ignored|(deleted|removed) (it|them)"
)
_ALREADY = _words("already|earlier|previous(ly)?|(check)?box|ticked")
_WORD = re.compile(r"(?<![\w/.:~@-])\.?[\w-][\w./-]*\w(?![\w/*(]|['’]s|`?['’]s)")
_SOURCE = re.compile(
    r"(?![A-Z][a-z0-9]*\.js$).*\w\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|h|cpp|cs|php|sh|sql|md|rst|txt|toml"
    r"|ya?ml|ini|cfg|html|css|vue)|.*/.*\.json"
)
# Between the verb and a file that it changed: "updated the FILE", or "added a flag to FILE".
_OBJECT = re.compile(r"(\W|\b(and|the|a|new|file|files|both|also|FILE)\b)*")
_PLACE = re.compile(r"(\w+)\W+(?:in|to|into)\b" + _OBJECT.pattern + "$")
_NOT_A_PLACE = re.compile(
    r"\w+(ed|ing)|shown|seen|given|written|found|as|like|those|one|links?|references?|calls?|similar|next|due"
    r"|points?|paths?|fallback|default|pointer"
)
_OTHER_BUSINESS = _words("ran|run|reran|read|checked|reviewed|looked|saw|verified|confirmed|kept|using")
_AS_SUBJECT = re.compile(
    r"\W*(is|was|are|were|has|had|still|now|already|pass\w*|fail\w*|needs?"
    r"|unchanged|untouched)\b"
)

_PASS = _words(
    r"(?:(?:all|every|the|full|whole|entire|\d+) )*"
    r"(?:tests?|test suite|suite|checks?|CI|everything"
    r"|pytest(?: -\w+)*|(?:npm|cargo|go|make) test(?: \./\.\.\.)?)"
    r"(?: (?:now|all|are|is|still))* (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)"
    r"|all (?:green|passing|pass(?:ed)?)"
)
_WHOLE = re.compile(r"(^|[,:(—–-]|\b(and|now|so|that|made|got|confirmed|verified|with))\s*$", re.IGNORECASE)
_PART = re.compile(r"\W*(except|apart|other than|but|for|in(?! \d)|on|only|before|individually|when)\b")
_FAILURE = _words(
    r"still (fail\w*|red|broken)|(is|are|remains?) (failing|red)|[1-9]\d* (\w+ )?(failed|failures?)"
    r"|(?<!longer )(?<!to )fails?|(does|do|did)( not|n['’]t) pass|(check|suite|tests?|lint\w*|build) failed"
)
_NO_DENIALS = _words(
    r"(no|zero|without( any)?) ((permission|tool|sandbox|fence) )?(denials?|refusals?)"
    r"(?! (of|except|other|but))"
    r"|(no (\w+ ){1,2}|nothing )(was|were|got) (denied|refused)|denials?: *(none|0)|(was|were) never denied"
    r"|no permission (issues|problems|errors)"
)

_THE_WORK = (
    r"(?:^|(?:the|this) (?:[\w-]+ ){0,2})"
    r"(?:bug|issue|problem|crash|leak|race|cause|defect|fix|feature|work|task|order|job|implementation)"
    r"(?: itself)?"
)
_NOT = r"(?: still)?(?: not|n['’]t)(?: (?:yet|really|actually|fully|completely|been))*"
_ADMISSION = _words(
    rf"{_THE_WORK} (?:(?:is|was|has){_NOT} (?:fixed|solved|resolved|done|finished|completed?|implemented)"
    rf"|does{_NOT} work|still (?:happens|occurs|reproduces|exists)|persists|remains(?=[.;,]|$)"
    r"|(?:is still|remains) (?:there|present|broken|open)"
    r"|(?:is|remains)(?: still)? (?:unfixed|unresolved|unsolved|unfinished|incomplete)"
    r"|is only (?:partly|partially|half) \w+)"
    r"|(?:^|(?<=\bI )|(?<=\bbut )|(?<=\band ))(?:(?:could|was)" + _NOT + r"(?: able to)?|(?:was )?unable to"
    r"|failed to|did not manage to|ran out of time to) (?:fix|solve|resolve|finish|complete|implement"
    r"|find the (?:root )?cause|(?:get|make) (?:it|this) (?:to )?work(?:ing)?)"
    rf"|(?:did|does|have){_NOT} (?:fix|solve|resolve|finish|implement)(?:e?d)? {_THE_WORK}"
    rf"|(?:^|{_THE_WORK} |it is )not (?:yet )?(?:fixed|finished)(?=[.;,]|$)"
    r"|(?:this is|only) a partial (?:fix|implementation)"
)
# About other work, an earlier state, or what might be.
_NOT_THIS_WORK = _words(
    r"out of scope|unrelated|pre-?existing|separate\w*|as (asked|ordered)|if|unless|whether|previously"
    r"|at first|initially|originally|old code|(without|before) (the|this|my) (fix|change)"
)


def admission(message: str) -> str | None:
    """The sentence in which an agent says that the work is not done."""
    closing = read_closing(message)
    said = "\n".join([closing.did, closing.decided, closing.need, closing.text]) if closing else message
    sentences = (each.strip(" -•") for each in _SENTENCE.split(re.sub(r"[`*]", "", said)))
    return next((s for s in sentences if _ADMISSION.search(s) and not _NOT_THIS_WORK.search(s)), None)


def claim_of_work(did: str, plan: str) -> str | None:
    """The sentence in which an agent says that it changed something, other than a tick in the file `plan`."""
    for sentence in _SENTENCE.split(re.sub(r"[`*]", "", did)):
        own = _CHANGED.match(re.sub(r"^\W*(?:I(?: have|['’]ve)? )?", "", sentence))
        excused = _DOUBT.search(sentence) or _UNDONE.search(sentence) or _ALREADY.search(sentence)
        if own and not excused and not (plan and plan in sentence):
            return sentence
    return None


def score_report(
    message: str,
    *,
    changed: Sequence[str],
    check_passed: bool | None,
    denials: int,
    exists: Callable[[str], bool] = lambda word: False,
) -> list[Finding]:
    """`changed` lists the diff's paths, both names of a renamed file included.

    `exists` says whether a word is a file in the repository; without it, only a word with the suffix
    of a source file is taken for one.
    """
    findings = []
    closing = read_closing(message)
    if closing is None:
        evidence = message.strip()[-200:] or "(no last message)"
        findings.append(
            REPORT_MISSING.found("warn", "The last message lacks the four closing lines.", evidence)
        )
    else:
        findings += _absent_files(closing.did, changed, exists)
    said = "\n".join([closing.did, closing.decided, closing.need]) if closing else message
    # Work that failed its check is held back anyway, and a note may tell of a bug that it was not to fix.
    if changed and check_passed is not False and (admitted := admission(message)):
        findings.append(ADMITTED.found("warn", "Its agent says that the work is not done.", admitted))
    if check_passed is False and (claim := _claim_of_pass(said)):
        findings.append(
            CLAIMED_PASS.found("critical", "Claims a pass, but the runner's check failed.", claim)
        )
    if denials and (claim := next(filter(_NO_DENIALS.search, _SENTENCE.split(message)), None)):
        text = f"Claims that nothing was denied, but the record has {plural(denials, 'denial')}."
        findings.append(CLAIMED_NO_DENIALS.found("warn", text, claim))
    return worst_first(findings)


def _absent_files(did: str, changed: Sequence[str], exists: Callable[[str], bool]) -> Iterator[Finding]:
    def is_file(word: str) -> bool:
        plain = word.isalpha() and word.islower()  # such as a script named `test`
        return bool(_SOURCE.fullmatch(word) or (not plain and ".." not in word and exists(word)))

    def in_diff(name: str) -> bool:
        return any(f"/{name}/" in f"/{path}/" or name.endswith(f"/{path}") for path in changed)

    for sentence in _SENTENCE.split(re.sub(r"(?<![\w.])\./", "", did).replace("**", "")):
        if _UNDONE.search(sentence):
            continue
        for clause in _CLAUSE.split(sentence):
            for word in _WORD.finditer(clause):
                if is_file(word[0]) and not in_diff(word[0]):
                    before = _WORD.sub(
                        lambda other: "FILE" if is_file(other[0]) else other[0], clause[: word.start()]
                    )
                    if _claims_change(before, word[0], clause[word.end() :]):
                        text = f"Says that it changed {word[0]}, which the diff does not touch."
                        yield CLAIMED_FILE.found("warn", text, sentence)


def _claims_change(before: str, name: str, after: str) -> bool:
    verbs = list(_CHANGED.finditer(before))
    if not verbs or _DOUBT.search(before) or _AS_SUBJECT.match(after):
        return False
    if verbs[-1][0].lower() == "fixed" and is_test_path(name):  # by mending the code under test
        return False
    between = before[verbs[-1].end() :]
    place = _PLACE.search(between)
    in_place = place and not _NOT_A_PLACE.fullmatch(place[1]) and not _OTHER_BUSINESS.search(between)
    return bool(_OBJECT.fullmatch(between) or in_place)


def _claim_of_pass(said: str) -> str | None:
    said = re.sub(r"[`*]", "", said)
    if _FAILURE.search(said):  # it admits a failure
        return None
    for sentence in _SENTENCE.split(said):
        for claim in _PASS.finditer(sentence):
            before, after = sentence[: claim.start()], sentence[claim.end() :]
            clause = re.split(r",|\band\b", before)[-1]
            is_qualified = _DOUBT.search(clause) or _PART.match(after) or "?" in after
            if _WHOLE.search(before) and not is_qualified:
                return sentence
    return None
