import pytest

from graph.plan import PlanError, jobs, parse

EARLIER = "- [x] T1 a\n- [x] T2 b\n- [x] T3 c\n"


def last(text):
    return parse(EARLIER + "- [ ] T9 " + text).items[-1]


def errors(text):
    with pytest.raises(PlanError) as caught:
        parse(text)
    return [(problem.line, problem.message) for problem in caught.value.problems]


def needs(items):
    return {item.id: item.needs for item in items if item.needs}


@pytest.mark.parametrize(
    "text",
    [
        "(needs: T1, T2) Do it",
        "(needs T1 and T2) Do it",
        "Do it (requires_success: t1 t2)",
        "Do it (depends on T1, T2)",
        "Do it (depends on T1,\n  T2)",
        "Do\n  it (depends\n  on T1 & T2)",
        "Do it\n  (Depends on: Task T1, and `T2`)",
        "[Depends: T1-T2] Do it",
        "Do it _Depends: T1, T2_",
        "Do it *(blocked by T1–T2)*",
        "Do it — depends on T1 through T2.",
        "Do it, deps: T1..T2",
        "Do it needs: T1-2",
        "Do it\n  - Depends: T1 (the schema), T2 (needs tables + views).",
        "Do it\n  - _Depends: T1, T2_\n  - _Requirements: T3_",
        "Do it\n  - **Blocked by:** T1; T2",
        "Do it\n  - **Dependencies**: **T1**, **T2**",
        "Do it\n  - depends on T1 and T2 being merged",
        "Do it\n  - Needs:\n    - T1\n    - T2",
        "Do it\n  Needs: T1,\n  T2, T1",
        "Do it\n  - Covers: R1; Depends: T1, T2",
        "Do it\n\n```deps\nT9 needs T1  # why\n\nT9 requires_success T2\n```",
    ],
)
def test_ways_to_write_needs(text):
    item = last(text)
    assert (item.needs, item.title) == (["T1", "T2"], "Do it")


@pytest.mark.parametrize(
    "text",
    [
        "It needs real files; blocked on T1",
        "Clean up after T1 runs",
        "Retry (after 3 failures)",
        "It depends on OAuth2 and the weather",
        "No longer blocked by T1",
        "Show before and after: screenshots",
        "Document `(needs: T1)`",
        "Do it [Depends: none]",
        "Do it\n  - Depends: None (can start at once)",
        "Do it\n  - Dependencies: serde, tokio",
        "Do it\n  - _Requirements: T1_",
        "Do it\n  - Out of scope: whatever depends on T1",
        "Do it\n  - Check: run; after: T1",
        "Do it\n  ```\n  needs: T1\n  ```",
        "Do it\n\nT9 depends on T1.",
    ],
)
def test_prose_makes_no_edge(text):
    plan = parse(EARLIER + "- [ ] T9 " + text)
    assert (plan.items[-1].needs, plan.items[-1].after, plan.states_edges) == ([], [], False)


def test_a_sentence_where_a_list_should_be_is_a_warning():
    plan = parse("- [ ] 1 It depends on 3 services\n  - After: the page loads, quickly")
    assert [warning.line for warning in plan.warnings] == [2, 2]
    assert not plan.states_edges


def test_three_kinds_inline_and_in_a_block():
    inline = last("(needs: T1; after: T2, requires_terminal: T3) Do it")
    block = last("Do it\n```deps\nT9 needs T1\nT9 ordering_only T2\nT9 requires_terminal T3\n```")
    for item in inline, block:
        assert (item.needs, item.after, item.requires_terminal) == (["T1"], ["T2"], ["T3"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] 1.9 a\n- [ ] 1.10 b\n- [ ] 2.1 c\n- [ ] 3.1 (needs: 1.9-2.1) d", ["1.9", "1.10", "2.1"]),
        ("- [ ] N-1 a\n- [ ] N-2 b\n- [ ] N-3 c\n- [ ] N-4 (needs: N-1-N-3) d", ["N-1", "N-2", "N-3"]),
        ("- [ ] 1. a\n- [ ] 2. b\n  - [ ] 2.1 c\n  - [ ] 2.2 (needs: 1 - 2.1) d", ["1", "2.1"]),
        ("- [ ] **#1** a\n- [ ] **#2** b\n- [ ] **#3** c (blocked by #1, 2)", ["#1", "#2"]),
        ("- [ ] Add a table\n- [ ] Docs\n- [ ] (needs: Add a table, docs) c", ["add-a-table", "docs"]),
    ],
)
def test_references(text, expected):
    assert parse(text).items[-1].needs == expected


def test_items_without_ids_get_unique_slugs():
    plan = parse("- [ ] Run tests\n- [x] Run tests!\n- [ ] Run tests 2\n- [ ] 検索\n- [ ] ???")
    assert [item.id for item in plan.items] == ["run-tests", "run-tests-2", "run-tests-2-2", "検索", "item"]


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("Do it (est: 30m)", 30),
        ("(needs: T1; est: 1.5h) Do it", 90),
        ("Do it est: 1h30", 90),
        ("Do it [est: ~1h 15min]", 75),
        ("Do it\n  - **Estimate:** 2 hours", 120),
    ],
)
def test_estimates(text, minutes):
    assert (last(text).estimate_minutes, last(text).title) == (minutes, "Do it")


def test_an_estimate_without_a_unit_is_not_guessed():
    plan = parse("- [ ] a (est: 3)")
    assert plan.items[0].estimate_minutes is None
    assert "'3' is ignored" in plan.warnings[0].message


def test_every_error_at_once():
    found = errors(
        "- [ ] T001 (needs: T003) a\n- [ ] T002 (needs: T001) b\n- [ ] T003 (after: T002) c\n"
        "- [ ] T004 d\n  (depends on T0002)\n- [ ] T004 e\n- [ ] T005 (needs: T003-T001, T001-T077) f\n"
        "```deps\nT001 -> T002\nX9 needs T001\nT005 needs T001 after T002\n```"
    )
    assert [(line, message.split(". ")[0]) for line, message in found] == [
        (1, "cycle: T001 → T003 → T002 → T001 (each waits on the next)"),
        (5, "unknown id T0002"),
        (6, "duplicate id T004, first used on line 4"),
        (7, "the range T003-T001 runs backwards"),
        (7, "unknown id T077"),
        (9, "unreadable deps line 'T001 -> T002'"),
        (10, "unknown id X9"),
        (11, "unreadable deps line 'T005 needs T001 after T002'"),
    ]
    assert found[1][1].endswith("Did you mean T002?")


def test_a_plan_without_ids_does_not_take_a_mistyped_one_for_prose():
    assert "unknown id dcos. Did you mean docs?" in errors("- [ ] Docs\n- [ ] (needs: dcos) b")[0][1]


def test_ranges_cannot_expand_without_bound():
    text = "".join(f"- [ ] T{n} (needs: T1-T1500) a\n" for n in range(1, 1501))
    assert "500,000 edges" in errors(text)[0][1]


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("a (needs: T1)", True),
        ("a\n  - After: T1", True),
        ("a (needs: none)", True),
        ("a\n```deps\n```", True),
        ("a (depends on T1)", False),
    ],
)
def test_only_our_own_words_state_all_edges(text, stated):
    assert parse(EARLIER + "- [ ] T9 " + text).states_edges is stated


def test_groups_pass_their_edges_to_their_leaves():
    plan = parse(
        "- [ ] 1. a\n  - [ ] 1.1 b\n  - [ ] 1.2 (needs: 1) c\n"
        "- [ ] 2. (needs: 1) d\n  - [ ] 2.1 e\n    - [ ] 2.1.1 f\n- [-] 3. g\n  - [ ] 3.1 h"
    )
    assert plan.items[0].children == ["1.1", "1.2"]
    assert [(job.id, job.state, job.needs) for job in jobs(plan)] == [
        ("1.1", "open", []),
        ("1.2", "open", []),
        ("2.1.1", "open", ["1.1", "1.2"]),
        ("3.1", "dropped", []),
    ]


def test_a_cycle_through_a_group():
    assert "1.1 → 2 → 1.1" in errors("- [ ] 1. (needs: 2) a\n  - [ ] 1.1 b\n- [ ] 2. (needs: 1.1) c")[0][1]


def test_file_order_with_parallel_neighbours():
    plan = parse("- [ ] T1 a\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n# Next\n- [ ] T4 [P] d\n- [ ] T5 e")
    assert needs(jobs(plan)) == {"T2": ["T1"], "T3": ["T1"], "T4": ["T2", "T3"], "T5": ["T4"]}
    assert needs(plan.items) == {}


def test_file_order_steps_over_what_is_done_dropped_or_blocked():
    plan = parse("- [ ] T1 a\n- [x] T2 b\n- [-] T3 c\n- [ ] T4 d (depends on T3)\n- [ ] T5 e")
    assert needs(jobs(plan)) == {"T4": ["T3"], "T5": ["T1"]}


def test_a_stated_edge_wins_over_file_order():
    plan = parse("- [ ] T1 a (depends on T3)\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d")
    assert needs(jobs(plan)) == {"T3": ["T2"], "T1": ["T3"], "T4": ["T1"]}
