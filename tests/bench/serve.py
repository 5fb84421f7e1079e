"""The served desk: its first page after ten years, a long diff, and its memory while nobody looks."""

import math
import shutil
import time
from functools import partial

import psutil

from tests.bench.measure import Figure, medians
from tests.bench.scene import scene
from tests.bench.ten_years import age
from tests.landed import Landed
from tests.served import DESKTOP, Served, browser
from tests.world import order


def figures(scratch):
    with scene(scratch) as world:
        world.orders(*(order(f"N-{number}", needs="N-0" if number else None) for number in range(6)))
        world.run()
        world.night("merge")
        world.orders(order("N-7"), order("N-8", needs="N-7"))
        world.night("tonight")
        empty = shutil.copytree(world.home, scratch / "empty", ignore=shutil.ignore_patterns(".night"))
        age(world.logbook.path, 3650)
        started = medians(*(partial(_start_and_look, world, home) for home in (world.home, empty)))
        servers = [Served(world, "--home", home) for home in (world.home, empty)]
        try:
            name = "From `night serve` to its first page, after ten years, to an empty logbook"
            return [
                Figure(name, *started, limit=1.5),
                *_first_page(*servers),
                *_long_diff(world, servers[0]),
                _idle(servers[0]),
            ]
        finally:
            for served in servers:
                served.end()


def _start_and_look(world, home):
    served = Served(world, "--home", home)  # which fetches the first page
    served.process.kill()
    served.process.communicate()


def _first_page(aged, empty):
    with browser() as chromium:
        page = chromium.new_page(viewport=DESKTOP)
        opened = medians(*(partial(page.goto, each.url) for each in (aged, empty)), rounds=25)
    sent = medians(*(partial(each.client.get, "/") for each in (aged, empty)), rounds=41)
    return [
        Figure("The same page from a running server, loaded in Chromium", *opened, limit=1.5),
        Figure("Of that, the server's answer alone", *sent, limit=math.inf),
    ]


def _long_diff(world, served):
    landed, text = Landed(world), "".join(f"value_{n} = compute({n}, 'text')  # why\n" for n in range(500))
    landed.open("2027-03-11")
    long = landed.job("N-7", {f"file_{n}.py": text for n in range(20)})
    short = landed.job("N-8", {"only.py": text})

    def against_the_short(page):
        return medians(*(lambda job=job: served.client.get(f"/jobs/{job.id}{page}") for job in (long, short)))

    return [
        Figure("The page of a 10,000-line diff, to that of a 500-line one", *against_the_short(""), limit=2),
        Figure("One of its twenty files, to that file alone", *against_the_short("/files/0"), limit=2),
    ]


def _idle(served):
    for page in ("/", "/night", "/dusk", "/past", "/spend", "/search?words=work") * 3:
        served.page(page)
    assert "merged" in served.page().press("Merge all").result
    time.sleep(3)
    megabytes = psutil.Process(served.process.pid).memory_info().rss / 1e6
    return Figure("The idle server's memory after every page and a merge, to 80 MB", megabytes, 80, 1, "MB")
