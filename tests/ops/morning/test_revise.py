"""`night revise`: a second round on a job's work, which stands until a better one is accepted."""

import pytest

from ops.rehearsal.model import Turn, closing
from tests.ops.faults.harness import kill_at_git
from tests.ops.records import scenes
from tests.world import order

NEXT = "2027-03-11"
BRANCH = f"night/{NEXT}"


@pytest.fixture(autouse=True)
def one_at_a_time(world):
    world.charter(parallel=1, attempts=1, keep_awake="no", min_battery_percent=0)


def revises(world, key, command, said="As asked."):
    world.script(key, Turn(run=command), Turn(f"{closing()}\nRevised: {said}"))


def test_a_revision_starts_from_the_work_and_takes_its_place_under_later_jobs(world, landed):
    world.charter(max_unmerged_jobs=3)
    landed.job(
        "N-1", {"one": "colour\n", "kept": "1\n"}, said="Spelt it the British way.", check="test -f one"
    )
    landed.job("N-2", {"two": "2\n"}, needs="N-1", check="test -f two")
    landed.job("N-3", {"three": "3\n"})

    landed.night("revise", "N-1", "-m", "Spell it color.")
    assert landed.json("revise", "n-1", "-m", "And say so.") == {"revised": ["N-1"]}
    assert "Left for after the revision: N-1, N-2" in landed.night("merge")
    assert world.files("main") == [".gitignore", "README.md", "three"]
    assert not landed.json("morning")["jobs"]
    world.on(NEXT)
    assert "revises" in landed.night("tonight")
    revises(world, "N-1", "sed s/our/or/ one > new && mv new one", "Dropped the u.")

    assert list(world.run()["jobs"]) == ["N-1"]

    [prompt] = world.prompts("N-1")
    assert "Spell it color.\n\nAnd say so." in prompt and "Spelt it the British way." in prompt
    assert world.landed(BRANCH) == ["N-1", "N-2"]
    assert world.git("show", f"{BRANCH}~:one") == "color" and "kept" in world.files(f"{BRANCH}~")
    assert "Revised: Dropped the u." in landed.night("morning")
    assert landed.json("drop", "N-1")["dropped"] == ["N-1", "N-2"]
    landed.night("accept", "N-1", "N-2")
    assert landed.json("merge")["ticked"] == ["N-1", "N-2"] and (world.repo / "one").read_text() == "color\n"
    assert landed.landings() == ["revised", "merged", "merged", "merged"]


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("rm kept", "the check of N-2"),
        ("echo mine > two", "It conflicts with N-2"),
        ("true", "left the work as it was"),
        ("rm one kept", "undid all of the work"),
    ],
)
def test_the_first_work_stands_if_the_revision_fails(world, landed, command, why):
    landed.job("N-1", {"one": "1\n", "kept": "1\n"}, check="test -f one")
    landed.job("N-2", {"two": "2\n"}, check="test -f kept")
    files = world.git("rev-parse", f"{landed.record('N-2').commit}^{{tree}}")
    landed.night("revise", "N-1", "-m", "Make it better.")
    world.on(NEXT)
    revises(world, "N-1", command)

    assert world.run(exits=1)["jobs"]["N-1"]["outcome"] == "failed"

    assert world.git("rev-parse", f"{BRANCH}^{{tree}}") == files
    assert "the first work stands" in world.read("REPORT.md") and why in landed.night("morning")
    assert not landed.json("tonight")["jobs"]
    landed.night("revise", "N-1")
    assert "Make it better." in landed.night("tonight", "--prompt", "N-1")
    assert "its revision is called off" in landed.night("merge", "N-1", "--no-check")
    assert not landed.json("tonight")["jobs"]


def test_refused_work_is_revised_on_the_tip_and_a_second_round_hears_both_notes(world, landed):
    refused = landed.job("N-1", {"one": "1\n"}, outcome="failed", check="test -f one -a -f more")
    landed.job("N-2", {"two": "2\n"})
    world.orders(world.read("pm/ORDERS.md"), order("N-3", needs="N-1"))
    landed.night("revise", "N-1", "-m", "It lacks more.")
    world.on(NEXT)
    revises(world, "N-1", "cp two more")
    world.does("N-3", "cp more three")
    world.run()
    assert world.landed(BRANCH) == ["N-2", "N-1", "N-3"] and not world.git("branch", "--list", refused.branch)

    world.git("switch", "-q", BRANCH)
    mine = world.git("log", "-1", "--format=%B").replace(
        "Do the work of N-3", "Mine\n\n" + "long " * 20 + "line"
    )
    world.git("commit", "-q", "--amend", "-m", mine)
    world.git("switch", "-q", "main")
    landed.night("revise", "N-3", "-m", "Longer.")
    revises(world, "N-3", "echo 3 >> three")
    landed.night("reword", "N-1", "-m", "Add one", "-m", "Co-authored-by: Bo <bo@example.org>")
    landed.night("revise", "N-1", "-m", "And still more.")
    revises(world, "N-1", "echo 2 >> more", "As asked.\n```commit\nAdd one and more\n```")
    world.run()

    assert world.git("log", "-1", "--format=%B", BRANCH).startswith(mine.partition("Night-Id")[0])
    assert world.git("log", "-1", "--format=%B", f"{BRANCH}~").startswith(
        "Add one and more\n\nCo-authored-by: Bo <bo@example.org>\nNight-Job: N-1\n"
    )
    assert "It lacks more.\n\nAnd still more." in world.prompts("N-1")[-1]
    assert world.landed(BRANCH) == ["N-2", "N-1", "N-3"] and world.git("show", f"{BRANCH}:more") == "2\n2"


def test_a_revision_goes_on_after_an_interruption_and_lands_once_when_killed(world, landed, tmp_path):
    landed.job("N-1", {"one": "1\n"})
    landed.job("N-2", {"two": "2\n"})
    landed.night("revise", "N-1", "-m", "More.")
    scenes.interrupt(world, "N-1")
    assert landed.landings()[:2] == ["pending", "pending"]
    assert "night run" in [need["command"] for need in landed.json("health", exits=1)["needs_you"]]
    assert "night-interrupted" in world.read("ALERT.md")
    revises(world, "N-1", "echo 2 >> one")

    # Just after the branch has moved, and before any record says so.
    assert kill_at_git(world, tmp_path / "shim", "run", '*"update-ref --no-deref"*')

    assert world.git("show", f"night/{landed.date}:one") == "1\n2"
    assert not landed.json("tonight")["jobs"]
    merged = landed.json("merge")
    assert merged["merged"] == merged["ticked"] == ["N-1", "N-2"]
    assert {"one", "two", "N-1.half"} <= set(world.files("main"))


def test_what_cannot_be_revised_is_refused_with_its_fix(world, landed, tmp_path):
    for number in (1, 2, 3):
        landed.job(f"N-{number}", {str(number): "1\n"})
    landed.job("N-4", {"4": "1\n"}, outcome="interrupted")
    landed.night("merge", "N-1")
    landed.night("drop", "N-2")
    note = tmp_path / "note"

    assert "night order" in landed.night("revise", "N-1", "-m", "x", exits=1)
    assert "night accept N-2" in landed.night("revise", "N-2", "-m", "x", exits=1)
    assert "goes on in the next night" in landed.night("revise", "N-4", "-m", "x", exits=1)
    assert "No job named" in landed.night("revise", "N-9", "-m", "x", exits=2)
    assert "The note is empty" in landed.night("revise", "N-3", "-m", " ", exits=2)
    note.write_text("Déjà vu", "utf-16")
    assert "not UTF-8" in landed.night("revise", "N-3", "-F", str(note), exits=2)
    assert "No revision" in landed.night("revise", "N-3", "--cancel", exits=1)

    note.write_bytes("\ufeffDéjà\r\nvu\r\n".encode())
    for _ in range(2):
        landed.night("revise", "N-3", "-F", str(note))
    assert landed.record("N-3").revision.note == "Déjà\nvu"
    landed.night("revise", "N-3", "--cancel")
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["N-4"]
