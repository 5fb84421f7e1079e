"""However a task file is laid out it reads the same, damage is survived, and a tick changes one value."""

import json

from hypothesis import given
from hypothesis import strategies as st

from graph import mermaid, plan_view
from graph.plan import PlanError, jobs, parse
from graph.ticking import only_ticked, ticked
from tests.generated import damaged, examples, soup
from tests.graph.test_task_files import ISSUES, STORIES, TASKS

FILES = [
    {"master": {"tasks": TASKS}},
    {"description": "A feature", "userStories": STORIES},
    [json.loads(line) | {"estimated_minutes": 30} for line in ISSUES.splitlines()],
]
files = st.sampled_from(FILES)


@st.composite
def written(draw, whole):
    text = json.dumps(
        whole,
        indent=draw(st.sampled_from([None, 2, "\t"])),
        separators=draw(st.sampled_from([(",", ":"), (", ", ": "), (" ,", " : ")])),
        sort_keys=draw(st.booleans()),
        ensure_ascii=draw(st.booleans()),
    )
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    return draw(st.sampled_from(["", "\ufeff", ending])) + text.replace("\n", ending) + ending


def meaning(text):
    return [(job.id, job.title, job.state, job.needs, job.after) for job in jobs(parse(text))]


def check_ticks(text):
    before = jobs(parse(text))
    for job in (job for job in before if job.state == "open"):
        after = ticked(text, [job.entry])
        states = {each.id: each.state for each in jobs(parse(after))}
        assert states == {each.id: "done" if each is job else each.state for each in before}
        assert only_ticked(text, after)


@examples(40)
@given(files, st.data())
def test_layout_changes_nothing_and_a_tick_ends_one_task(whole, data):
    text = data.draw(written(whole))
    assert meaning(text) == meaning(json.dumps(whole))
    check_ticks(text)


def is_shown_or_refused(text):
    try:
        plan = parse(text)
    except PlanError as error:
        assert error.problems and all(each.line > 0 and each.message.encode() for each in error.problems)
        return False
    summary = plan_view.summary(plan)
    assert json.dumps(summary, allow_nan=False, ensure_ascii=False).encode()
    assert "\0" not in plan_view.text(summary) + mermaid.plan_chart(plan)
    assert len({item.id for item in plan.items}) == len(plan.items)
    return True


@examples(150)
@given(files.flatmap(damaged).map(json.dumps))
def test_any_values_are_a_plan_that_can_be_ticked_or_a_clear_error(text):
    if is_shown_or_refused(text):
        check_ticks(text)


@examples(100)
@given(files.map(json.dumps), st.integers(0, 900), st.integers(0, 9), soup(*'{}[]",:\\\n', '"a":1', most=3))
def test_any_slip_of_the_hand_is_a_plan_or_a_clear_error(text, at, lost, put):
    is_shown_or_refused(text[:at] + put + text[at + lost :])


HEADINGS = [
    "# Plan",
    "## Task 1: A",
    "## Task 2: B",
    "### Step 1",
    "## Phase 1",
    "## 1. C",
    "## [ ] Task 3: D",
]
OTHERS = ["## Verification", "## Acceptance criteria", "## Changes", "### E", "Task 4: F\n---", "Words.", ""]
BODIES = ["- [ ] one", "- [x] two", "  - [ ] 1 three", "- [ ] T001 four", "Depends on: Task 1", "```"]


@examples(150)
@given(st.lists(st.sampled_from(HEADINGS + OTHERS + BODIES), max_size=9), st.sampled_from(["\r\n", " \n"]))
def test_a_plan_of_sections_reads_the_same_however_saved_and_a_tick_ends_its_task(lines, ending):
    text = "\n".join(lines) + "\n"
    if is_shown_or_refused(text):
        assert meaning("\ufeff" + text.replace("\n", ending)) == meaning(text)
        assert meaning(text.replace("# ", "#\xa0")) == meaning(text)
        for job in (job for job in jobs(parse(text)) if job.state == "open"):
            after = ticked(text, [job.entry])
            assert {each.id: each.state for each in jobs(parse(after))}[job.id] == "done"
            assert only_ticked(text, after)
