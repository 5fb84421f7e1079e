"""`night tonight` for a loop with ten years of iterations, notes and answers, against one with three."""

import os
import sys
from datetime import date, timedelta

from pm.decisions.asked import Asked
from tests.bench.measure import Figure, command, medians
from tests.standing import Calendar, ending, loop
from tests.world import make_repo


def aged(root, nights):
    make_repo(root / "app")
    calendar = Calendar(root, loop("L-01"), loop("L-02"), planner="rules", night_orders_per_night=1)
    job = calendar.work(lambda key: ending(says="A line of a note.\n" * 50))["L-01"]
    calendar.score()
    notes = calendar.workspace.nights / "loops/L-01.md"
    heading, section = notes.read_text().split("\n", 1)
    sections = [section]
    for number in range(1, nights):
        calendar.day += 1
        sections.append(section.replace("2027-03-01", calendar.date).replace(job.uid, "<uid>"))
        job.id, job.date, job.live = 0, calendar.date, False
        calendar.logbook.save(job)
        asked = Asked(
            number=number, date=job.date, key="L-01", kind="question", question="Which?", written=True
        )
        asked.answer = asked.heard = "That one."
        calendar.logbook.save(asked)
    calendar.logbook.query("UPDATE jobs SET body = json_set(body, '$.uid', 'u' || id) WHERE id > 1")
    marked = (text.replace("<uid>", f"u{number}") for number, text in enumerate(sections, 1))
    notes.write_text("\n".join([heading, *marked]))
    calendar.score()
    assert calendar.agenda().loops["L-01"].state.count == nights
    calendar.charter(planner="rules", night_orders_per_night=2, cost_cap_per_night_usd=9)
    now = f"{date.fromisoformat(calendar.date) + timedelta(days=1)}T23:00"
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "NIGHT_HOME": str(root), "NIGHT_NOW": now}
    return command(sys.executable, "-I", "-m", "ops", "tonight", env=env)


def figures(scratch):
    old, new = medians(aged(scratch / "old", 3650), aged(scratch / "new", 3))
    return [Figure("`night tonight` after ten years of a loop, to three nights of it", old, new, limit=1.5)]
