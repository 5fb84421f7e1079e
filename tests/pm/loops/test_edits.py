"""Edits of the book keep every other byte, whatever its line endings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm.book.draft import Draft
from pm.book.schema import Charter, Repo
from pm.book.set_dial import loops_in
from pm.decisions.patch import patched, proposed_in
from pm.errors import NightError
from pm.loops.edit import status_patch, with_loop, with_status
from pm.workspace import Workspace

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
CHARTER = Charter(repos=(Repo(name="app", path="app"),))
STATUSES = ["- status: @", "* **Status:** @ (since May)", "- STATUS:@   # draft | trial", "1. status: `@`"]
ASIDES = ["", "Prose, with status: none.  ", "<!--\n- status: done\n-->", "```\n- status: draft\n```", "\té"]
sections = st.lists(st.tuples(st.sampled_from(ASIDES), st.sampled_from(STATUSES)), min_size=1, max_size=3)
styles = st.tuples(st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]), st.booleans())


def book(sections, style, **statuses):
    bom, ending, ends_with_one = style
    text = "\n\n".join(
        f"## L{n} Loop\n{aside}\n\n{line.replace('@', statuses.get(f'L{n}', 'trial'))}\n"
        "- goal: G\n- review_by: 2030-01-01"
        for n, (aside, line) in enumerate(sections)
    )
    return Draft("pm/LOOPS.md", bom + (text + "\n" * ends_with_one).replace("\n", ending))


@seeded
@given(sections, styles, st.integers(0, 2))
def test_a_status_changes_by_one_word_also_through_a_patch(tmp_path_factory, sections, style, which):
    which %= len(sections)
    before, wanted = book(sections, style), book(sections, style, **{f"L{which}": "active"})
    assert with_status(before, CHARTER, f"L{which}", "active") == wanted

    patch = status_patch(before, CHARTER, loops_in(before, CHARTER)[which], "active")
    workspace = Workspace(tmp_path_factory.mktemp("book"))
    workspace.loops.parent.mkdir()
    for stored in (before, wanted):  # applying it twice changes nothing more
        workspace.loops.write_bytes(stored.text.encode())
        assert patched(workspace, patch) == [(stored, wanted)]


@seeded
@given(sections, styles)
def test_a_new_loop_is_only_appended(sections, style):
    before = book(sections, style)
    fields = {"status": "trial", "goal": "Close #12: `a*b`", "review_by": "2030-01-01"}
    after, added = with_loop(before, CHARTER, "L-09", "New", fields)
    assert after.text.startswith(before.text) and "\n" not in after.text.replace(style[1], "")
    assert added.goal == fields["goal"]


@seeded
@given(st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "\u2028c\x0c\n"]), min_size=1, max_size=5), st.data())
def test_a_splice_keeps_mixed_endings(lines, data):
    at = data.draw(st.integers(0, len(lines) - 1))
    draft, ending = Draft("f", "\ufeff" + "".join(lines)), "\r\n" if "\r" in lines[at] else "\n"
    assert draft.with_lines([], at, replacing=1).text == "".join(["\ufeff", *lines[:at], *lines[at + 1 :]])
    assert draft.with_lines(["x"], at, replacing=1).text == "".join(
        ["\ufeff", *lines[:at], f"x{ending}", *lines[at + 1 :]]
    )


@pytest.mark.parametrize(
    "patch",
    [
        "--- a/STOP\n+++ b/STOP\n@@\n+x",
        "--- pm/../.bashrc\n+++ pm/../.bashrc\n@@\n+x",
        "--- pm/LOOPS.md\n+++ pm/DECISIONS.md\n@@\n+x",
        "--- pm/LOOPS.md\n+++ /dev/null\n@@\n-x",
        "--- pm/LOOPS.md\n+++ pm/LOOPS.md\n@@\n+x\n--- /etc/hosts\n+++ /etc/hosts\n@@\n+x",
        "old mode 100644\nnew mode 120000\n--- pm/LOOPS.md\n+++ pm/LOOPS.md\n@@\n+x",
        "--- pm/LOOPS.md\n+++ pm/LOOPS.md\n@@\n+seen\x1b[2K\u202eunseen",
        "rm -r pm",
    ],
)
def test_a_patch_may_touch_only_the_book(tmp_path, patch):
    assert not proposed_in(f"```diff\n{patch}\n```")
    with pytest.raises(NightError):
        patched(Workspace(tmp_path), patch)
