"""The decision graph: which records hold today, and what replaced the others.

Only an edge ends a record. A later date on the same topic does not, and neither does an amendment.
A record whose `status` says that it was never adopted is not current, and its edges have no effect.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from graph.cycles import find_cycles
from graph.decision_files import DecisionRecord, Link, read_record
from graph.ids import key
from graph.problems import PlanError, did_you_mean

_NOT_ADOPTED = ("draft", "proposed", "rejected", "withdrawn")
_RETIRED = ("deprecated", "superseded")
_NOT_RECORDS = ("readme", "index", "_index", "template")


@dataclass(frozen=True, order=True)
class FileProblem:
    file: str
    line: int
    message: str


class Decisions:
    """A folder's records (with its subfolders' if `nested`), oldest first. Unusable if it has `problems`."""

    def __init__(self, folder: Path, *, nested: bool) -> None:
        self.problems: list[FileProblem] = []
        self.warnings: list[FileProblem] = []
        self.records = sorted(self._read(folder, nested), key=lambda record: record.date)
        self._by_id: dict[str, DecisionRecord] = {}
        self._newer: dict[tuple[str, str], list[DecisionRecord]] = defaultdict(list)
        for record in self.records:
            if (first := self._by_id.setdefault(key(record.id), record)) is not record:
                self._refuse(
                    record, record.line, f"duplicate id {record.id}, also in {first.path}. Rename one."
                )
        for record in self.records:
            for link in record.links:
                self._follow(record, link)
        self._check_back_links()
        self._check_cycles()
        self.problems.sort()

    def find(self, name: str) -> DecisionRecord | None:
        return self._by_id.get(key(name))

    def older(self, record: DecisionRecord, relation: str) -> list[DecisionRecord]:
        """The records that `record` supersedes, amends or implements."""
        found = (self.find(link.target) for link in record.links if link.relation == relation)
        return [other for other in found if other]

    def newer(self, record: DecisionRecord, relation: str) -> list[DecisionRecord]:
        """The adopted records that supersede, amend or implement `record`."""
        return self._newer.get((record.id, relation), [])

    def standing(self, record: DecisionRecord) -> str:
        """`current`, `superseded`, or the status by which the record says that it does not hold."""
        if self.newer(record, "supersedes"):
            return "superseded"
        return next((word for word in _NOT_ADOPTED + _RETIRED if record.status.startswith(word)), "current")

    def current(self, topic: str | None = None) -> list[DecisionRecord]:
        return [
            record
            for record in self.records
            if self.standing(record) == "current"
            and (topic is None or topic.casefold() in map(str.casefold, record.topics))
        ]

    def lineage(self, record: DecisionRecord, *, forwards: bool) -> list[DecisionRecord]:
        """All that replaced `record`, or all that it replaced, however indirectly. Nearest first."""
        step = self.newer if forwards else self.older
        found, seen = [record], {record.id}
        for member in found:
            fresh = {other.id: other for other in step(member, "supersedes") if other.id not in seen}
            seen.update(fresh)
            found.extend(fresh.values())
        return found[1:]

    def _read(self, folder: Path, nested: bool) -> list[DecisionRecord]:
        records = []
        for path in sorted(folder.glob("**/*" if nested else "*")):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if hidden or path.suffix.lower() not in (".md", ".markdown") or path.stem.lower() in _NOT_RECORDS:
                continue
            try:
                if record := read_record(path):
                    records.append(record)
                else:
                    self.warnings.append(FileProblem(str(path), 1, "no front matter, so it is not a record."))
            except PlanError as error:
                self.problems += [FileProblem(str(path), each.line, each.message) for each in error.problems]
        return records

    def _follow(self, record: DecisionRecord, link: Link) -> None:
        target = self.find(link.target)
        if not target:
            known = (other.id for other in self.records)
            hint = did_you_mean(link.target, known) if len(self.problems) < 20 else ""
            self._refuse(record, link.line, f"unknown id {link.target}.{hint}")
        elif target.date > record.date:
            cause = f"{record.id} ({record.date}) {link.relation} {target.id}, which is newer ({target.date})"
            self._refuse(record, link.line, f"{cause}. Only the newer record names an edge.")
        elif not record.status.startswith(_NOT_ADOPTED):
            self._newer[target.id, link.relation].append(record)

    def _check_back_links(self) -> None:
        for record in self.records:
            for link in record.back_links:
                other = self.find(link.target)
                if not other or record not in self.older(other, link.relation):
                    fix = f"Write `{link.relation}: {record.id}` in {link.target}."
                    self._refuse(record, link.line, f"only the newer record names an edge. {fix}")

    def _check_cycles(self) -> None:
        named = {key(record.id): [key(link.target) for link in record.links] for record in self.records}
        for cycle in find_cycles(named):
            members = [self._by_id[name] for name in [*cycle, cycle[0]]]
            shown = " → ".join(member.id for member in members)
            self._refuse(members[0], members[0].line, f"cycle: {shown}. Remove the older record's edge.")

    def _refuse(self, record: DecisionRecord, line: int, message: str) -> None:
        self.problems.append(FileProblem(str(record.path), line, message))
