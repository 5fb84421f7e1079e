from tests.world import order

PLAN = "## Task 1: Read\n\nUse the parser.\n\n- [ ] test\n- [ ] build\n\n## Task 2: Write\n\nNo box.\n"


def test_sections_are_jobs_and_are_ticked(world, landed):
    (file := world.home / "PLAN.md").write_text(PLAN)
    world.orders(order("P-1", plan="PLAN.md"))
    assert "Use the parser.\n\n- [ ] test" in landed.json("tonight", "--prompt", "P-1.1")["prompt"]
    landed.job("P-1.1", {"one": "1\n"})
    landed.job("P-1.2", {"two": "2\n"})
    assert landed.json("merge")["ticked"] == ["P-1.1", "P-1.2", "P-1"]
    assert file.read_text() == PLAN.replace("[ ]", "[x]").replace("Task 2", "[x] Task 2")


def test_a_plan_that_was_begun_box_by_box_goes_on_so(world, landed):
    (file := world.home / "PLAN.md").write_text("- [ ] test\n- [ ] build\n")
    world.orders(order("P-1", plan="PLAN.md"))
    landed.job("P-1.test", {"one": "1\n"})
    file.write_text(PLAN)
    assert landed.json("merge")["ticked"] == ["P-1.test"]
    assert [job["id"] for job in landed.json("tonight")["jobs"]] == ["P-1.build"]
