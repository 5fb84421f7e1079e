import pytest

from graph import problems
from graph.checklist import read, tick
from graph.problems import PlanError


def fields(text):
    return [(field.label, field.value) for field in read(text).entries[0].fields]


def titles(text):
    return [entry.title for entry in read(text).entries]


@pytest.mark.parametrize(
    ("written", "name", "title", "tags"),
    [
        ("N-7 Fix it", "N-7", "Fix it", ()),
        ("n-1 fix it", "n-1", "fix it", ()),
        ("T012 [P] [US1] Add it", "T012", "Add it", ("P", "US1")),
        ("[P] T012 Add it", "T012", "Add it", ("P",)),
        ("[T012] Add it", "T012", "Add it", ()),
        ("T024.1 Add it", "T024.1", "Add it", ()),
        ("1.10 Add it", "1.10", "Add it", ()),
        ("4. Add it", "4", "Add it", ()),
        ("Task 4: Add it", "4", "Add it", ()),
        ("**#6** add it", "#6", "add it", ()),
        ("**T3**: Add it", "T3", "Add it", ()),
        ("**T3:** Add it", "T3", "Add it", ()),
        ("**2.1 Add it**", "2.1", "Add it", ()),
        ("`T003` - Add it", "T003", "Add it", ()),
        ("B. Add it", "B", "Add it", ()),
        ("2.1 [P0][Depends: none] 加入", "2.1", "加入", ("P0",)),
        ("T052 (Later) [P] Add it", "T052", "(Later) Add it", ("P",)),
        ("[US1] Add `a [P]` and [Docs](x)", None, "Add `a [P]` and [Docs](x)", ("US1",)),
        ("404 page", None, "404 page", ()),
        ("S3 upload", None, "S3 upload", ()),
        ("UTF-8 Support", None, "UTF-8 Support", ()),
        ("2FA for admins", None, "2FA for admins", ()),
        ("A new page", None, "A new page", ()),
        ("Add it <!-- (needs: 9) -->", None, "Add it", ()),
        ("Strip `<!-- x -->` marks", None, "Strip `<!-- x -->` marks", ()),
    ],
)
def test_ids_titles_and_tags(written, name, title, tags):
    (entry,) = read(f"- [ ] {written}").entries
    assert (entry.id, entry.title, entry.tags) == (name, title, tags)


def test_a_doubtful_id_counts_in_a_series():
    assert [entry.id for entry in read("- [ ] 1 one\n- [ ] 2 two").entries] == ["1", "2"]


def test_marks():
    checklist = read("- [ ] a\n* [x] b\n+ [X] c\n1. [-] d\n2) [~] e\n- [ ]* f\n- [] g\n-[ x ] h")
    states = [entry.state for entry in checklist.entries]
    assert states == ["open", "done", "done", "dropped", "open", "open", "open", "done"]
    assert [entry.title for entry in checklist.entries] == list("abcdefgh")
    assert [(warning.line, warning.message[:3]) for warning in checklist.warnings] == [(5, "[~]")]


@pytest.mark.parametrize(
    "hidden",
    [
        "```\n- [ ] no\n```",
        "~~~md\n```\n- [ ] no\n~~~",
        "- note\n  ```\n  - [ ] no\n  ```",
        "<!-- - [ ] no -->",
        "<!--\n\n- [ ] no\n```\n-->",
        "- note\n  <!--\n- [ ] no\n  -->",
        "---\nlist:\n- [ ] no\n---",
        "- [P] marks parallel tasks",
        "- [x](https://example.org)",
        "- [1] A citation",
    ],
)
def test_what_is_no_item(hidden):
    (entry,) = read(f"{hidden}\n- [ ] yes").entries
    assert (entry.title, entry.line) == ("yes", hidden.count("\n") + 2)


@pytest.mark.parametrize(
    "text",
    [
        "<details>\n- [ ] yes\n</details>",
        "---\n- [ ] yes\n---\n",
        "> - [ ] yes",
        "        - [ ] yes",
        "Left to do:\n7. [ ] yes",
        "Left to do:\n7. [ ] yes\n---",
    ],
)
def test_items_that_strict_markdown_would_lose(text):
    assert titles(text) == ["yes"]


@pytest.mark.parametrize("opener", ["```", "<!--"])
def test_an_unclosed_fence_or_comment_draws_a_warning(opener):
    checklist = read(f"- [ ] a\n\n{opener}\n- [ ] b\n")
    assert len(checklist.entries) == 1
    assert [(warning.line, "never closed" in warning.message) for warning in checklist.warnings] == [
        (3, True)
    ]


def test_headings_and_parents():
    text = "# A\n## B\n1. [ ] a\n  - [ ] b\n\t- [ ] c\n - [ ] d\n\nC\n-\n  - [ ] e"
    assert [(entry.headings, entry.parent) for entry in read(text).entries] == [
        (("A", "B"), None),
        (("A", "B"), 0),
        (("A", "B"), 1),
        (("A", "B"), None),
        (("A", "C"), None),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "  - Out of scope: `a_*` b",
        "  * **Out of Scope:** `a_*` b",
        "\t1. __OUT-OF-SCOPE__: `a_*` b",
        "  - _Out of scope: `a_*` b_",
        " - out_of_scope:`a_*` b",
        "    Out of scope: `a_*`\n    b",
        "\n  - Out of scope: `a_*`\nb",
        "Out of scope: `a_*` b <!-- why -->",
    ],
)
def test_a_field_as_people_type_it(line):
    assert fields(f"- [ ] a\n{line}") == [("out_of_scope", "`a_*` b")]


def test_values_keep_deeper_bullets_fences_and_continuations():
    text = "- [ ] a\n  - Done:\n    - one: 1\n      - two\n  - Check:\n    ```\n    a\n\n     - b\n    ```\n"
    assert fields(text + "  - Setup: a \\\n    b\n  - https://example.org") == [
        ("done", "- one: 1\n  - two"),
        ("check", "```\na\n\n - b\n```"),
        ("setup", "a \\\nb"),
    ]


def test_a_field_after_a_child_is_the_parents_and_the_body_holds_both():
    parent, child = read("  - [ ] a\n    - [ ] b\n    Check: x\n\nProse.").entries
    assert ([field.line for field in parent.fields], child.fields) == ([3], [])
    assert parent.body == "- [ ] a\n  - [ ] b\n  Check: x"


def test_tick_refuses_a_line_without_a_box():
    for line in (0, 2, 4, 5):
        with pytest.raises(ValueError, match="no checkbox"):
            tick("- [ ] a\nprose\n```\n- [ ] fenced", line)


def test_tick_passes_over_a_box_in_a_comment():
    assert tick("<!--\n- [ ] old --> - [ ] new \r\n", 2) == "<!--\n- [ ] old --> - [x] new \r\n"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: "a\n" * (problems.MAX_CHARACTERS // 2 + 1), "5,000,000 characters"),
        (lambda: "\n" * (problems.MAX_LINES + 1), "200,000 lines"),
        (lambda: "a" * (problems.MAX_LINE_LENGTH + 1), "on one line"),
        (lambda: "- [ ]\n" * (problems.MAX_ITEMS + 1), "50,000 checkboxes"),
        (lambda: "".join(f"{'  ' * depth}- [ ] a\n" for depth in range(21)), "nesting"),
        (lambda: "".join(f"{'  ' * depth}1. [ ] a\n" for depth in range(21)), "nesting"),
        (lambda: ">" * 5000 + "- [ ] a", "nesting"),
        (lambda: "- [ ] a".encode("utf-16-le").decode(), "UTF-8"),
    ],
)
def test_limits(make, cause):
    with pytest.raises(PlanError, match=cause):
        read(make())


def test_nesting_at_the_limit_is_read_whole():
    assert len(read("".join(f"{'  ' * depth}- [ ] a\n" for depth in range(20))).entries) == 20
