"""What is merged without an agent, and what is handed back to one."""

import pytest

from ops.git.conflicts import merge_what_fits, still_marked
from ops.git.repository import Repository
from tests.world import make_repo


@pytest.fixture(scope="module")
def merge(tmp_path_factory):
    objects = Repository(make_repo(tmp_path_factory.mktemp("conflicts") / "app")).objects

    def tree(name, text):
        files = {".gitattributes": "*.list merge=union\n"} | ({} if text is None else {name: text})
        rows = (f"100644 blob {objects.store(text.encode())}\t{name}\n" for name, text in files.items())
        return objects.git("mktree", stdin="".join(rows))

    def merge(name, *texts):
        merged = merge_what_fits(objects, *(tree(name, text) for text in texts))
        assert still_marked(objects, merged.tree) == list(merged.hunks)
        return merged, objects.read(f"{merged.tree}:{name}").decode()

    return merge


@pytest.mark.parametrize(
    ("name", "old", "mine", "landed", "both"),
    [
        ("CHANGES.rst", "Log\n- o", "Log\n- o\n- b", "Log\n- o\n- a", "Log\n- o\n- a\n- b\n"),
        ("NEWS", "v1\r\n", "v2\r\n- b\r\nv1\r\n", "v2\r\n- a\r\nv1\r\n", "v2\r\n- a\r\n- b\r\nv1\r\n"),
        ("CHANGELOG.md", None, "# Log\n\n- b\n", "# Log\n\n- a\n", "# Log\n\n- a\n- b\n"),
        ("NEWS", "v1\n", "v3\n* Al\n\nv1\n", "v2\n* Al\n\nv1\n", "v2\n* Al\n\nv3\n* Al\n\nv1\n"),
        ("NEWS", "v1\n", "v2\n- b\n\nv1\n", "v2\n- a\n\nv1\n", "v2\n- a\n- b\n\nv1\n"),
        ("words.list", "o\n", "b\n", "a\n", "a\nb\n"),
    ],
)
def test_two_entries_are_both_kept(merge, name, old, mine, landed, both):
    merged, text = merge(name, old, mine, landed)
    assert merged.is_clean and text == both


@pytest.mark.parametrize(
    ("name", "old", "mine", "landed", "said"),
    [
        ("CHANGELOG.md", "- o\n", "- b\n", "- a\n", "- a\n||||||| before either\n- o\n=======\n- b\n"),
        ("NEWS", "o\n1\n2\n3\n4\n", "b\n1\n2\n3\n4\nd\n", "a\n1\n2\n3\n4\nc\n", "=======\nb\n"),
        ("history.py", "o\n", "o\nb\n", "o\na\n", "=======\nb\n"),
        ("gone.py", "o\n", "b\n", None, "gone.py deleted in the accepted work and modified in your work"),
        ("logo.png", "o\0", "b\0", "a\0", "logo.png"),
    ],
)
def test_anything_else_goes_back(merge, name, old, mine, landed, said):
    merged, _ = merge(name, old, mine, landed)
    assert not merged.is_clean and said in "".join([*merged.hunks.get(name, ()), *merged.others])
