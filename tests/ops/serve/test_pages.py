"""What the served pages show."""

import psutil

from ops.rehearsal.model import Turn, closing
from ops.serve.job_pages import ROWS_IN_A_PART
from tests.world import DATE, commit, order, wait_for

HOSTILE = "</pre></title><script>alert(1)</script><img src=x onerror=alert(1)> {{ 7*7 }} \x1b[2J"


def test_the_past_has_nights_conversations_search_and_spend_and_all_stays_text(world, serve):
    world.orders(order("N-1", "Count <img src=x> zebras"))
    wrote = f"printf '%s\\n' '{HOSTILE}' | tee '<img>.html'"
    world.script("N-1", Turn(f"First {HOSTILE}", run=wrote, usd=0.25), Turn(closing(did=HOSTILE), usd=0.25))
    world.run()
    served = serve()
    morning = served.page()
    world.night("merge")

    night = served.page("/past").follow(DATE)
    job = night.follow("zebras")
    talk = job.follow("run 1")
    found = served.page("/search?words=zebras+%22%3Cimg")
    spend = served.page("/spend?by=job")

    assert "unchecked, merged $0.50" in night.text and "N-1 attempt 1" in night.text
    assert "<img>.html new" in job.text and job.buttons == [] and "Comment on" not in job.html
    told, said, ran, closed = map(
        talk.text.index, ("It was told", "The agentFirst", "Bash printf", "The agentTrying to")
    )
    assert told < said < ran < closed and talk.text.count("<script>") == 5
    assert found.follow("N-1").address == job.address and "N-11$0.501$0.50" in spend.text
    for page in (morning, night, job, talk, found, spend, served.page("/night"), job.follow(DATE)):
        assert "img" not in page.tags and page.html.count("<script") == 1 and "\x1b" not in page.html
    for address in ("/jobs/99", "/jobs/x", "/past/2001-01-01", f"/jobs/{'9' * 30}"):
        assert "There is no such" in served.page(address, status=404).text


def test_a_huge_diff_is_whole_in_colour_and_loads_file_by_file(world, landed, serve):
    commit(world.repo, {"old.txt": "Kept as it is.\n"})
    files = {f"m{n}.py": "".join(f"x_{n}_{line} = 'a'  # b\n" for line in range(1500)) for n in range(7)}
    landed.job(
        "N-1", files | {"small.py": '"""Two\nlines."""\n', "old.txt": None, "new.txt": "Kept as it is.\n"}
    )
    served = serve()
    page = served.page("/jobs/1")
    assert len(page.html) < 30_000 and "m6.py new +1500" in page.text and "new.txt was old.txt" in page.text
    assert '<span class="s">lines.&#34;&#34;&#34;</span>' in page.html

    first = served.page("/jobs/1/files/6")
    rest = first.follow(f"Show more: {1500 - ROWS_IN_A_PART} lines left")
    assert "x_6_0 " in first.text and "x_6_1499" in rest.text and "x_5_" not in first.text + rest.text
    assert (first.html + rest.html).count('<span class="c"># b</span>') == 1500


def test_a_diff_that_was_refused_for_a_secret_is_not_shown(world, landed, serve):
    job = landed.job("N-1", {"key": "hunter2\n"}, outcome="failed")
    job.reason = "secret"
    world.logbook.save(job)
    served = serve()
    assert "hunter2" not in served.page("/jobs/1").text + served.page("/jobs/1/files/0", status=404).text


def test_a_broken_charter_and_a_lost_repository_are_told_and_pages_leave_nothing_open(world, landed, serve):
    landed.job("N-1", {"one": "1\n"})
    served = serve()
    pages = ("/", "/night", "/dusk", "/jobs/1")
    for page in pages:
        served.page(page)
    server = psutil.Process(served.process.pid)
    before = server.num_fds()
    for page in pages * 5:
        served.page(page)
    assert wait_for(lambda: server.num_fds() <= before + 1 and not server.children(), 10)

    world.repo.rename(world.repo.with_name("moved"))
    assert "night doctor" in served.page().text and served.page("/jobs/1").buttons == []
    world.charter(parallel="many")
    assert all("parallel" in served.page(page).text for page in ("/", "/night", "/dusk"))
    assert "N-1" in served.page("/jobs/1").text
