"""The dusk and morning commands with ten years of nights in the logbook, against the same with none."""

import json
import shutil
import sqlite3
from datetime import date, timedelta

from tests.bench.measure import Figure, medians
from tests.bench.scene import scene
from tests.world import DATE, order


def age(logbook, nights):
    """Repeat the one real night, merged and ticked, on each earlier date, in every table that has dates."""
    with sqlite3.connect(logbook) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        for table in tables:
            if {"id", "body", "date"} <= {column[1] for column in db.execute(f"PRAGMA table_xinfo({table})")}:
                rows = [body for (body,) in db.execute(f"SELECT body FROM {table} ORDER BY id")]
                db.execute(f"DELETE FROM {table}")
                for ago in range(nights, -1, -1):
                    day = (date.fromisoformat(DATE) - timedelta(days=ago)).isoformat()
                    for body in rows:
                        record = json.loads(body.replace(DATE, day))
                        record |= {
                            name: f"{record[name]}{ago or ''}" for name in ("uid", "job") if record.get(name)
                        }
                        db.execute(f"INSERT INTO {table} (body) VALUES (?)", [json.dumps(record)])


def figures(scratch):
    with scene(scratch) as world:
        world.orders(*(order(f"N-{number}") for number in range(6)))
        world.run()
        world.night("merge")
        world.orders(order("N-7"), order("N-8"))
        world.night("tonight")
        empty = shutil.copytree(world.home, scratch / "empty", ignore=shutil.ignore_patterns(".night"))
        age(world.logbook.path, 3650)

        def times(name):
            homes = (world.home, empty)
            return medians(
                *(lambda home=home: world.night(name, "--home", home, exits=None) for home in homes)
            )

        return [
            Figure(f"`night {name}` after ten years, to an empty logbook", *times(name), limit=1.5)
            for name in ("tonight", "status", "health")
        ]
