"""What kind of thing a prompt is, by rules alone. They know English; in other languages, length decides."""

import re

# Claude Code submits these itself, and no field tells them from typed text. The last is how ours begin.
FROM_US = "[Night Orders]"
_NOBODY_TYPED = (
    "Your claude.ai usage limit has reset",
    "This session is being continued from a previous conversation",
    "Continue from where you left off.",
    "Stop hook feedback:",
    FROM_US,
)
_TAGS = (
    "task-notification|system-reminder|teammate-message|cross-session-message|agent-message|channel|"
    "ide_[a-z_]+|local-command-[a-z]+|bash-(?:stdout|stderr)"
)
_OPENING_TAG = re.compile(rf"\s*<({_TAGS})(?:\s[^<>]*)?>")
_AROUND_A_PASTE = re.compile(
    r'\n{0,2}<pasted_content id="(\w+)">\n(.*?)\n</pasted_content id="\1">\n?', re.DOTALL
)
_STATUS = re.compile(
    r"(?:(?:ok|okay|so|hey|and),? )?(?:status(?: update| report)?|progress|sitrep|any (?:update|progress)s?"
    r"|(?:what'?s|what is|give me|show me|show) (?:the |our |a |your )?(?:current )?"
    r"(?:status|progress)(?: update)?|where (?:are we|do we stand|were we)(?: at| now)?"
    r"|how far (?:along )?are (?:we|you)|what'?s (?:left|next)|what is (?:left|next)|how'?s it going)"
    r"(?:,? please)?"
)
_ASSENT = re.compile(
    r"(?:(?:y|yes|yep|yeah|no|nope|ok|okay|sure|thanks|thank you|great|good|nice|lgtm|continue|go|go on"
    r"|go ahead|keep going|carry on|proceed|do it|please|sounds good|looks good)[\s,.!]*){1,4}"
)
# A question with no question mark. "What I need is…", "When I save…" and "Does not work" are none.
_ASKS = re.compile(
    r"(?:what|why|how|where|which|who|whose)\b(?! (?:i|we|you|it|this|that|the|possible|means)\b)|explain\b"
    r"|(?:is|are|was|were|does|did|has) (?!not\b|to\b)|(?:do|can|should|have) i\b|when (?:does|did|is)\b"
)
_ASKS_FOR_WORK = re.compile(
    r"\b(?:can|could|would|will) (?:you|we)\b(?! (?:please )?(?:explain|tell|show|remind))"
    r"|\b(?:please|let's|make sure|must)\b(?! (?:explain|tell|show))|^(?:how|what) about\b"
)
_ADDS = re.compile(
    r"(?:also|and|but|plus|actually|additionally|instead|oh|no|wait|one more|another thing|correction"
    r"|in addition|on top of that|i forgot|p\.?s)\b"
)
_APART = re.compile(
    r"(?:unrelated|separately|on another note|off[- ]topic|(?:new|different|separate) (?:task|topic))\b"
)
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+\S", re.MULTILINE)
# Logs and code make a prompt long without making it a specification. Sentences in a code block still count.
_LOGGED = re.compile(
    r"^(?:[ \t]+(?:at |File \")|\[?\d{2,4}[-:/]\d\d|\[?(?:DEBUG|INFO|WARN|ERROR|FAIL|PASS)).*", re.MULTILINE
)
_BLOCK = re.compile(r"^```.*?(?:^```|\Z)|^ {4,}(?![-*\d ])[^\n]*", re.MULTILINE | re.DOTALL)
_OF_CODE = re.compile(r"[={}<>|\\]|\w[(\[]|//|[;:]$")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u3040-\u30ff\u3400-\u9fff]+")
_LONG, _LONG_AS_A_LIST, _LONGEST_QUESTION = 60, 20, 150  # words
_LONGEST_REMARK = 120  # a paragraph of corrections must not displace the request that it corrects


def typed(prompt: str) -> str:
    """The prompt without what Claude Code added to it; empty if nobody typed any of it."""
    while opening := _OPENING_TAG.match(prompt):
        _, closed, rest = prompt.partition(f"</{opening[1]}>")
        if opening[1] == "task-notification":  # what a subagent said may hold any text, that tag too
            return ""
        if not closed:
            break
        prompt = rest.lstrip("\n")
    if not prompt.strip() or prompt.lstrip().startswith(_NOBODY_TYPED):
        return ""
    return _AROUND_A_PASTE.sub(_on_its_own_lines, prompt)


def _on_its_own_lines(paste: re.Match[str]) -> str:
    before, after = paste.string[: paste.start()], paste.string[paste.end() :]
    return ("\n" if before else "") + paste[2] + ("\n" if after else "")


def sort(prompt: str, *, request_is_open: bool) -> str:
    """One of status, question, specification, follow-up and task."""
    prose = _BLOCK.sub(_sentences, _LOGGED.sub("", prompt)).strip()
    plain = " ".join(prose.lower().replace("’", "'").split())
    if _STATUS.fullmatch(plain.rstrip("?!. ")):
        return "status"
    words, items = len(_WORD.findall(prose)), len(_LIST_ITEM.findall(prose))
    listed = items >= 3 and words >= _LONG_AS_A_LIST
    if not listed and words < _LONGEST_QUESTION and _only_asks(prose.lower()):
        return "question"
    if listed or words >= _LONG:
        starts_anew = _APART.match(plain) or ((listed or words >= _LONGEST_REMARK) and not _ADDS.match(plain))
        return "follow-up" if request_is_open and not starts_anew else "specification"
    stands_alone = re.fullmatch(r"/[\w:-]+", plain) or _ASSENT.fullmatch(plain) or _APART.match(plain)
    return "follow-up" if request_is_open and not stands_alone else "task"


def _sentences(block: re.Match[str]) -> str:
    lines = block[0].splitlines()
    return "\n".join(line for line in lines if len(line.split()) >= 5 and not _OF_CODE.search(line))


def _only_asks(prose: str) -> bool:
    """In doubt it is no question, since a question is left out of the request."""
    plain = " ".join(prose.replace("’", "'").split())
    if _ASKS_FOR_WORK.search(plain):
        return False
    sentences = re.split(r"(?<=[.?!。？])\s+", prose)
    unmarked = (
        line.strip() for each in sentences if not each.endswith(("?", "？")) for line in each.split("\n")
    )
    return bool(prose) and all(_ASKS.match(line) for line in unmarked if line)
