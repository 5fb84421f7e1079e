"""Task files as a plan's entries: task-master's tasks.json, Ralph's prd.json, beads' issues.jsonl.

Each is read as its own tool would work it, the most urgent task first. What that tool would not offer as the
next task, such as a deferred one, is `dropped`: it is not worked, and neither is what needs it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graph.checklist import BoxState, Entry
from graph.clauses import Edge
from graph.json_records import Edit, Record, as_text, read_values
from graph.problems import MAX_DEPTH, MAX_ITEMS, LineProblem, PlanError, did_you_mean, past_limit

DEFAULT_TAG = "master"
_TASK_MASTER_STATES: dict[BoxState, tuple[str, ...]] = {
    "open": ("", "pending", "in-progress"),
    "done": ("done", "completed"),
    "dropped": ("cancelled", "deferred", "blocked", "review"),
}
_BEADS_STATES: dict[BoxState, tuple[str, ...]] = {
    "open": ("", "open"),
    "done": ("closed",),
    "dropped": ("in_progress", "hooked", "blocked", "deferred", "pinned"),
}
_FOR_GOOD = ("", "open", "cancelled", "pinned")  # a task that is not worked with any other status is on hold
_TASK_MASTER_TEXT = ("description", "details", "acceptanceCriteria", "testStrategy")
_BEADS_TEXT = ("description", "design", "acceptance_criteria", "notes")
_RALPH_NEEDS = ("dependsOn", "depends_on", "dependencies", "blockedBy")
_RALPH_ABOUT = ("title", "description", "prdFile")
_RALPH_NO_TEXT = ("id", "title", "passes", "priority", *_RALPH_NEEDS)
_BEADS_NO_WORK = ("merge-request", "gate", "molecule", "message", "agent", "role", "rig", "event", "convoy")
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}


@dataclass(slots=True, kw_only=True)
class RecordEntry(Entry):
    tick: Edit


@dataclass
class TaskFile:
    entries: list[Entry] = field(default_factory=list)
    warnings: list[LineProblem] = field(default_factory=list)
    states_edges: bool = True
    tag: str = ""  # of task-master's that was read

    def add(
        self, record: Record, name: str, state: BoxState, tick: Edit, text: str, parent: int | None = None
    ) -> Entry:
        if len(self.entries) == MAX_ITEMS:
            raise past_limit(record.line, MAX_ITEMS, "tasks")
        if not (title := _title(record)):
            raise record.error("this task has no title. Give it one.")
        status = record.text("status").lower()[:40]
        entry = RecordEntry(
            kind="record",
            id=name or None,
            title=title,
            state=state,
            hold=status if state == "dropped" and status not in _FOR_GOOD else "",
            line=record.line,
            parent=parent,
            body=f"# {f'{name}: ' if name else ''}{title}\n\n{text}".strip(),
            tick=tick,
        )
        self.entries.append(entry)
        return entry

    def state(self, record: Record, states: Mapping[BoxState, Sequence[str]]) -> BoxState:
        status = record.text("status")
        for state, words in states.items():
            if status.lower() in words:
                return state
        if isinstance(record.get("status"), list | dict):
            raise record.error("`status` is not a word. Write it in quotes.")
        message = f"the status {status[:40]!r} is unknown, so this task is not worked."
        self.warnings.append(
            LineProblem(record.line, f"{message} Write {states['open'][1]!r} to have it worked.")
        )
        return "dropped"


def read_task_file(text: str, tag: str = "", current_tag: str = "") -> TaskFile:
    """`tag` is the one that was asked for, and `current_tag` task-master's own. Raises PlanError."""
    values = read_values(text)
    top, found = values[0], TaskFile()
    listed = top if len(values) == 1 and isinstance(top, list) else values  # as `bd list --json` prints them
    whole = top if len(values) == 1 and isinstance(top, Record) else Record(1, 0, "")
    if tags := _tags(whole):
        found.tag = _chosen_tag(tags, tag, current_tag, found.warnings)
        _task_master(tags[found.tag].records("tasks"), found)
    elif (stories := whole.records("userStories") or _stories_in(whole or listed)) or "userStories" in whole:
        _ralph(stories, _described(whole, _RALPH_ABOUT), found)
    elif all(isinstance(each, Record) for each in listed) and any({"id", "title"} <= set(e) for e in listed):
        _beads(listed, found)
    else:
        known = "task-master's tasks.json, Ralph's prd.json and beads' issues.jsonl"
        raise PlanError.at(1, f"this JSON holds no tasks in a known form. Those are {known}.")
    return found


def _tags(whole: Record) -> dict[str, Record]:
    """A file from before task-master had tags is its default tag."""
    tags = {DEFAULT_TAG: whole} if isinstance(whole.get("tasks"), list) else whole
    return {
        name: tag
        for name, tag in tags.items()
        if isinstance(tag, Record) and isinstance(tag.get("tasks"), list) and not _stories_in(tag)
    }


def _chosen_tag(tags: dict[str, Record], asked: str, current: str, warnings: list[LineProblem]) -> str:
    how = "Name one with --tag, or in an order as `Plan: FILE#TAG`."
    names = ", ".join(map(as_text, tags))
    if asked and asked not in tags:
        raise PlanError.at(1, f"there is no tag {asked}.{did_you_mean(asked, tags)} It has {names}.")
    if asked or len(tags) == 1:
        return asked or next(iter(tags))
    chosen = current if current in tags else DEFAULT_TAG
    if chosen not in tags:
        raise PlanError.at(1, f"it has the tags {names}. {how}")
    if current not in tags:
        warnings.append(LineProblem(tags[chosen].line, f"of the tags {names}, only {chosen} is read. {how}"))
    return chosen


def _task_master(tasks: list[Record], found: TaskFile) -> None:
    # Each tag counts from 1, and a job of one tag must not pass for that of another.
    scope = "" if found.tag == DEFAULT_TAG else f"{as_text(found.tag)}."
    for task in _by_priority(tasks):
        number, text, parent = _id(task), _described(task, _TASK_MASTER_TEXT), len(found.entries)
        state = found.state(task, _TASK_MASTER_STATES)
        entry = found.add(task, scope + number, state, task.setting("status", "done"), text)
        _needs(entry, (scope + as_text(each) for each in task.values_of("dependencies")))
        subtasks, previous = task.records("subtasks"), None
        in_file_order = not any(each.get("dependencies") for each in subtasks)
        uses: Counter[str] = Counter()
        for subtask in subtasks:
            name = scope + _dotted(number, _id(subtask))
            uses[name] += 1  # task-master has been known to number them all alike
            own = found.add(
                subtask,
                name if uses[name] == 1 else f"{name}-{uses[name]}",
                "done" if state == "done" else found.state(subtask, _TASK_MASTER_STATES),
                subtask.setting("status", "done"),
                _within(_described(subtask, _TASK_MASTER_TEXT), entry, text),
                parent,
            )
            _needs(
                own, (scope + _dotted(number, as_text(each)) for each in subtask.values_of("dependencies"))
            )
            if in_file_order and own.state == "open":
                own.edges += [Edge("after", previous, own.line, "after")] if previous else []
                previous = own.id


def _dotted(task: str, subtask: str) -> str:
    return subtask if "." in subtask else f"{task}.{subtask}"


def _stories_in(top: Any) -> list[Record]:
    """Ralph's many forks call the list something else, or keep nothing around it."""
    for found in top.values() if isinstance(top, Record) else [top]:
        if found and isinstance(found, list) and all(isinstance(e, Record) and "passes" in e for e in found):
            return found
    return []


def _ralph(stories: list[Record], about: str, found: TaskFile) -> None:
    for story in _by_priority(stories):
        if not isinstance(story.get("passes"), bool | None):
            raise story.error("`passes` is neither true nor false. Write one of them, without quotes.")
        by_status = "passes" not in story and "status" in story
        state: BoxState = "done" if story.get("passes") else "open"
        text = _described(story, [name for name in story if name not in (*_RALPH_NO_TEXT, "status")])
        entry = found.add(
            story,
            story.text("id"),
            found.state(story, _TASK_MASTER_STATES) if by_status else state,
            story.setting("status", "done") if by_status else story.setting("passes", True),
            f"{text}\n\n# The feature that this is a part of\n\n{about}" if about else text,
        )
        _needs(entry, (as_text(each) for name in _RALPH_NEEDS for each in story.values_of(name)))
    found.states_edges = any(story.get(name) for story in stories for name in _RALPH_NEEDS)


def _beads(lines: list[Record], found: TaskFile) -> None:
    issues = [
        each for each in lines if each.get("_type", "issue") == "issue" and each.get("status") != "tombstone"
    ]
    names = {_id(issue) for issue in issues}
    unclosed = {_id(issue) for issue in issues if issue.get("status") != "closed"}
    children: dict[str | None, list[Record]] = defaultdict(list)
    for issue in _by_priority(sorted(issues, key=lambda each: each.text("created_at"))):
        parent_id = next((name for name in _linked(issue, "parent-child") if name in unclosed), None)
        children[parent_id].append(issue)

    def add(issue: Record, parent: int | None, around: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise past_limit(issue.line, MAX_DEPTH, "levels of nesting", "Flatten the issues.")
        index, text, inside = len(found.entries), _described(issue, _BEADS_TEXT), children.pop(_id(issue), [])
        state = found.state(issue, _BEADS_STATES)
        if inside and issue.get("status") in ("in_progress", "hooked"):  # it claims none of its children
            state = "open"
        elif state == "open" and not inside and issue.get("issue_type") in _BEADS_NO_WORK:
            state = "dropped"
        whole = text if parent is None else _within(text, found.entries[parent], around)
        entry = found.add(issue, _id(issue), state, issue.setting("status", "closed"), whole, parent)
        entry.estimate = f"{issue.text('estimated_minutes')}m" if issue.get("estimated_minutes") else None
        blockers = _linked(issue, "blocks", "waits-for", "conditional-blocks")
        _needs(entry, (name for name in blockers if name in names))
        found.warnings += [
            LineProblem(issue.line, f"{name} is not in this file, so {entry.id} does not wait for it.")
            for name in blockers
            if name not in names and state == "open"
        ]
        for child in inside:
            add(child, index, text, depth + 1)

    for issue in children.pop(None, []):
        add(issue, None, "", 1)
    for issue, *_ in children.values():
        raise issue.error(f"the parents of {_id(issue)} form a cycle. Remove a parent-child dependency.")


def _linked(issue: Record, *kinds: str) -> list[str]:
    return [each.text("depends_on_id") for each in issue.records("dependencies") if each.get("type") in kinds]


def _id(record: Record) -> str:
    if not record.text("id"):
        raise record.error("this task has no id. Give it one.")
    return record.text("id")


def _title(record: Record) -> str:
    return " ".join((record.text("title") or record.text("description").partition("\n")[0][:200]).split())


def _by_priority(records: list[Record]) -> list[Record]:
    def urgency(record: Record) -> float:
        said = record.text("priority").lower()
        number = re.fullmatch(r"p?(-?[0-9]+(?:\.[0-9]+)?)", said)
        return float(number[1]) if number else _PRIORITIES.get(said, usual)

    # A story that was added without a number comes last; a task without a word is of medium priority.
    usual = float("inf") if any(isinstance(each.get("priority"), int) for each in records) else 2
    return sorted(records, key=urgency)


def _needs(entry: Entry, names: Iterable[str]) -> None:
    """Long-lived files keep stale edges on finished tasks, which must not stop the rest."""
    if entry.state == "open":
        entry.edges += [Edge("needs", name, entry.line, "depends on") for name in names if name]


def _within(text: str, parent: Entry, parents_text: str) -> str:
    return f"{text}\n\n# For context: this is a part of {parent.id}, {parent.title}\n\n{parents_text}"


def _described(record: Record, names: Iterable[str]) -> str:
    """The fields that say what to do, as markdown."""
    parts = []
    for name in filter(record.get, names):
        value, label = record[name], re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", as_text(name)).capitalize()
        text = (
            "\n".join(f"- {as_text(each)}" for each in value) if isinstance(value, list) else as_text(value)
        )
        parts.append(text if name == "description" else f"## {label}\n\n{text}")
    return "\n\n".join(parts)
