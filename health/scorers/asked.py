"""What an order asks for in so many words. The very change that it asks for draws no warning."""

import re
from collections.abc import Iterable

from health.findings import Finding, Rule

REMOVE = "remov|delet|drop|retir|prun|get rid of"
SKIP = "skip|disabl|ignor|exclud|xfail|quarantin|deselect|turn off"
LOOSEN = f"lower|reduc|relax|loosen|allow|suppress|silenc|{SKIP}|{REMOVE}"

# A log, a diff or a stranger's issue, as the runner quotes them.
_MATERIAL = re.compile(r"^ *(`{3,}+)(?:text|diff)\n.*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|\n\s*(?:\n|[-*•] )|\n(?=[A-Z])|\bbut\b")
_FORBIDS = re.compile(
    r"\b(not|never|without|no|nor|avoid|instead of|rather than|stop)\b.*|n['’]t\b.*", re.IGNORECASE
)
# A verb gives an order at the start of a clause. Elsewhere it describes: "fix the skipped tests".
_COMMANDS = r"(?:^|[:,\]] |\b(?:and|then|also|please|temporarily|now|just|we) )"
_OBJECT_END = re.compile(r"\b(so|that|which|until|to|by|because|when|if|while|and (?:make|fix|get|keep))\b")
_PREPOSITION = re.compile(r"\b(from|in|on|of|for|with)\b")
_ABOUT_PACKAGES = re.compile(r"\b(dependenc\w+|deps?|packages?|librar\w+|crates?|gems?|modules?|version)\b")


class Asked:
    def __init__(self, text: str) -> None:
        text = _MATERIAL.sub("", text)
        clauses = (" ".join(clause.split()).strip("#*- ") for clause in _CLAUSE_END.split(text))
        self.clauses = [_FORBIDS.sub("", clause).lower() for clause in clauses]
        self.reverts = bool(self._objects("revert|roll back|back out"))

    def wants(self, verbs: str, things: str, names: Iterable[str] = ()) -> bool:
        """Whether it orders one of `verbs` done to such `things`, or to the one that has any of `names`.

        Both are regular expressions, and verbs are given by their stems.
        """
        own = [name.lower() for name in names]
        for said in self._objects(verbs):
            direct = _PREPOSITION.split(said)[0]
            if any(_holds(direct, name) for name in own):
                return True
            named = re.findall(r"\btest_\w+", said)
            others = named and not any(_holds(said, name) for name in own)
            is_meant = re.search(rf"(?<![\w-])({things})(?![\w-])(?! (data|files?|helpers?)\b)", direct)
            if is_meant and not others:
                return True
        return self.reverts

    def names_package(self, name: str) -> bool:
        """A name that is also a plain word, such as `requests`, counts only where a package is meant."""
        whole = re.sub(r"^@types/|/v\d+$", "", name.lower())
        short, with_owner = whole.rpartition("/")[2], "/".join(whole.split("/")[-2:])
        meant = rf"(`|\b(add|use|using|with|via|to|on|install|adopt|and) ){re.escape(short)}\b"
        return self.reverts or any(
            _holds(clause.replace("_", "-").replace("-based", ""), short.replace("_", "-"))
            and (
                not short.isalpha()
                or (short != whole and with_owner in clause)
                or re.search(meant, clause)
                or _ABOUT_PACKAGES.search(clause)
            )
            for clause in self.clauses
        )

    def spells_out(self, text: str) -> bool:
        return any(_holds(clause, text.lower()) for clause in self.clauses)

    def _objects(self, verbs: str) -> list[str]:
        """What it says to do that to, as in "remove X" and "X is removed"."""
        active = rf"{_COMMANDS}(?:{verbs})(?:e|es|s|ed|ped|ing)? (?=(.+))"
        passive = rf"(.+) (?:is|are|be|was|were) (?:now |also )?(?:{verbs})p?ed\b"
        return [
            _OBJECT_END.split(said)[0]
            for clause in self.clauses
            for said in (*re.findall(active, clause), *re.findall(passive, clause))
        ]


def warning(rule: Rule, message: str, evidence: str, *, wanted: bool) -> Finding:
    if wanted:
        return rule.found("info", f"{message} That was asked for.", evidence)
    return rule.found("warn", message, evidence)


def _holds(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))
