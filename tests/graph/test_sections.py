import pytest

from graph.plan import parse
from graph.plan_view import summary
from graph.ticking import ticked

STEPS = "- [ ] **Step 1: Test**\n- [ ] **Step 2: Build**\n"
CRITERIA = "## Acceptance Criteria\n- [ ] #1 a\n## Definition of Done\n- [ ] #1 b\n"
QUOTED = "```markdown\n```sh\nls\n```\n## Task 1: Quoted\n\n```\n- [ ] Step 1: Quoted\n```\n```\n"
FRONT = "---\nid: B-7\ntitle: Export\nstatus: To Do\n---\n"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (f"# P\n### Task 1: A\n{STEPS}### Task 2: B\n{STEPS}## Self-review\n- [ ] c\n", ["1", "2"]),
        ("### US-001: A\n**Acceptance Criteria:**\n- [ ] a\n### US-002: B\n- [ ] b\n", ["US-001", "US-002"]),
        ("## Tasks\n### 1. A\n- [ ] a\n### 2. Final validation\n- [ ] b\n", ["1", "2"]),
        ("## Phase 1: A\n### Success Criteria\n- [ ] a\n## Phase 2: B\nText.\n", ["1", "2"]),
        ("# Plan\n## Context\n## Changes\n### Add it\n### Use it\n## Verification\n", ["add-it", "use-it"]),
        ("## User Story 1\n- [ ] T001 a\n## Success criteria\n- [ ] fast\n", ["T001"]),
        ("## 1. Setup\n- [ ] 1.1 a\n- [ ] 1.2 b\n## Step 1\nProse.\n", ["1.1", "1.2"]),
        ("## Phase 1\n- [ ] 1. a\n## Phase 2\n- [ ] 1. b\n", ["phase-1.1", "phase-2.1"]),
        ("## Phase 1\n### Step 1: A\n### Step 2: B\n### Phase 1 verification\n- [ ] a\n", ["1", "2"]),
        ("## Phase 1: A\n### Verification\n- [ ] a\n## Phase 2: Verification\n", ["1", "2"]),
        ("# Cache\n## Component A: Store\n## Component B: Hook\n## Verification\n", ["A", "B"]),
        ("# Cache\n## Architecture\n### Layer 1: Disk\n## Approach\n## Verification\n", ["cache"]),
        (f"## Task 1: A\n{STEPS}\n{QUOTED}\n## Task 2: B\n{STEPS}\n```sh\nls\n```\n", ["1", "2"]),
        ("```md\nSay:\n```\n- [ ] 1. a\n\n```sh\nls\n```\n- [ ] 2. b\n\n```\nls\n```\n", ["1", "2"]),
        ("## Phase 1\n- [ ] T001 a\n## Constitution Compliance Checklist\n- [ ] Lint passes\n", ["T001"]),
        ("# Phase 2: D\n## Task 1: A\n## Task 2: B\n## Phase 2 Completion Checklist\n- [ ] a\n", ["1", "2"]),
        ("## Prerequisites\n- [ ] Go\n## Task 1: A\n## Task 2: B\n## Checklist\n- [ ] Builds\n", ["1", "2"]),
        (f"## Task 1: A\n{STEPS}## Out of scope\n- [ ] Themes\n## Open questions\n- [ ] Which?\n", ["1"]),
        ("# Plan\n## Checklist\n- [ ] a\n- [ ] b\n", ["a", "b"]),
        ("## Checklist\n- [ ] T1 a\n## Step 1: How\n", ["T1"]),
        ("# Plan\n## Changes\n### Files to modify\n### No changes needed\n", ["plan"]),
        (FRONT + CRITERIA, ["B-7"]),
        (FRONT + "Text.\n", ["B-7"]),
    ],
)
def test_the_tasks_are_the_authors_and_stay_the_same_when_ticked(text, ids):
    tasks = parse(text).leaves
    assert [(task.id, task.state) for task in tasks] == [(name, "open") for name in ids]
    after = parse(ticked(text, [task.entry for task in tasks])).leaves
    assert [(t.id, t.title, t.state) for t in after] == [(t.id, t.title, "done") for t in tasks]


def test_edges_name_sections_and_ids_under_their_own_heading():
    data = summary(parse(f"## Task 1: A\n{STEPS}## Task 2: B\n**Depends on:** Task 1\n\nAfter: `x`\n"))
    assert (data["waves"], data["counts"]["open"], data["tasks"]["open"]) == ([["1"], ["2"]], 3, 2)
    assert data["items"][0]["steps"] == ["1/1", "1/2"]
    assert parse("## A\n- [ ] 1. a\n## B\n- [ ] 1. b\n- [ ] 2. c (needs: 1)\n").leaves[2].needs == ["b.1"]
