"""The manual's commands run, its examples are valid, and its links lead somewhere."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from ops.rehearsal.model import PASSED
from pm.book.reader import read_book
from pm.workspace import Workspace
from tests.manual import blocks_in, commands_in, fenced_in, lines_of, parse
from tests.world import commit, git, make_repo, order

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FIRST_NIGHT = ROOT / "docs/first-night.md"
# These are only parsed here. Each needs something that its own tests set up.
NEEDS = {
    "a scheduler": "schedule on",
    "a port or other machines": "serve|worker",
    "a forge": "order --issue|merge --pr",
    "a terminal": "order$|day( --|$)|day install|inbox apply",
    "a conversation": "goal",
    "the real CLI": "doctor|fence probe",
    "a history to learn from": "bench",
}


def runnable_in(page):
    """The arguments of each `night` command in its shell blocks, in order."""
    for line in (line for code in fenced_in(page, "sh") for line in lines_of(code)):
        if found := re.match(r'cd "\$\(night (.*)\)"|night (.*)', line):
            words = shlex.split(found[1] or found[2], comments=True)
            if not re.match("|".join(NEEDS.values()), " ".join(words)):
                yield [str(Path(word).expanduser()) if word.startswith("~") else word for word in words]


def test_every_command_and_flag_exists():
    named = {line for page in PAGES for line in commands_in(page)} - {"night COMMAND --help"}
    assert len(named) > 100
    for line in sorted(named):
        parse(re.sub(r"[\[\]]", "", line))


@pytest.mark.parametrize("page", [ROOT / "README.md", FIRST_NIGHT], ids=lambda page: page.stem)
def test_a_first_night_goes_as_written(world, home, page):
    repo = make_repo(home / "code/app", {"Makefile": "test:\n\t! test -e broken\n"})
    world.home = home / "night"
    del world.env["NIGHT_HOME"]
    world.does("N-1", "touch parser")
    world.does("N-2", "touch importer")
    init, *rest = runnable_in(page)
    world.night(*init)
    charter, scripted = world.home / "pm/CHARTER.md", f"billing: api\njudge: off\npass_env: {list(PASSED)}\n"
    charter.write_text(re.sub(r"(?m)^billing: .*\n", scripted, charter.read_text()))
    [orders] = fenced_in(FIRST_NIGHT, "markdown")
    book = world.home / "pm/ORDERS.md"
    book.write_text(book.read_text().replace("## Tonight\n", orders))
    for words in rest:
        world.night(*words)
    assert [job["outcome"] for job in world.json("status")["jobs"]] == ["done", "done"]
    assert (repo / "importer").exists() == (["merge"] in rest)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if page != FIRST_NIGHT and any(runnable_in(page))],
    ids=lambda p: p.stem,
)
def test_a_pages_commands_run_in_their_order(world, landed, home, page, monkeypatch):
    """The morning after two jobs were done and one failed, on a branch of the person's own."""
    world.orders(order("N-1"), order("N-2"), order("N-3"))
    landed.job("N-1", {"parser.py": "one = 1\n"})
    landed.job("N-2", {"importer.py": "two = 2\n"})
    landed.job("N-3", {"export.py": "three = 3\n"}, outcome="failed")
    (world.home / "pm/DECISIONS.md").write_text("## D-1 — N-3\n\n- job: N-3\n- question: Which?\n- answer:\n")
    shutil.copytree(ROOT / "tests/health/samples/on-disk", home / ".claude/projects")
    git(world.repo, "switch", "-qc", "feature")
    commit(world.repo, {"feature.py": "four = 4\n"})
    (world.repo / "feature.py").write_text("four = 5\n")
    monkeypatch.chdir(world.repo)
    if page.stem == "quota":
        world.charter(billing="plan")
    if page.stem == "handover":
        landed.night("handover", "Finish the feature")
    for words in runnable_in(page):
        # A verdict is no error: a job failed, and the repository has no check.
        warns = words[0] == "health" or (words[0] == "review" and "--no-check" not in words)
        if words[0] == "run":
            world.does("N-3", "true")
            world.night(*words, exits=1)
        else:
            landed.night(*words, exits=int(warns))


def test_every_example_of_dials_is_a_charter_with_no_error(tmp_path, home):
    examples = [code for page in PAGES for code in fenced_in(page, "yaml") if not code.startswith("-")]
    assert len(examples) > 10
    (tmp_path / "pm").mkdir()
    for name in ("app", "shop"):
        make_repo(home / "code" / name)
    for example in examples:
        repos = "" if "repos:" in example else "repos: [~/code/app]\n"
        (tmp_path / "pm/CHARTER.md").write_text(f"---\n{example}{repos}---\n")
        assert not read_book(Workspace(tmp_path)).problems, example


def anchors_in(page):
    blocks = blocks_in(page)
    titles = (text.content for opens, text in pairwise(blocks) if opens.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_in(page):
    spans = (span for block in blocks_in(page) for span in block.children or ())
    targets = (span.attrs.get("href") or span.attrs.get("src") for span in spans)
    for path, _, anchor in (each.partition("#") for each in targets if each and "://" not in each):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    anchors = {page: anchors_in(page) for page in PAGES}
    broken = [
        (page.name, file.name, anchor)
        for page in PAGES
        for file, anchor in links_in(page)
        if not file.exists() or (anchor and anchor not in anchors[file])
    ]
    assert not broken
    assert set(PAGES[1:]) <= {file for file, _ in links_in(PAGES[0])}
