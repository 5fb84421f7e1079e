"""The desk's rules on pull requests."""

from collections.abc import Iterator

from health.desk.concerns import Concern, Remedy
from health.desk.facts import Facts
from pm import choosing
from pm.text import one_line


def on_pulls(facts: Facts) -> Iterator[Concern]:
    for repo in facts.book.charter.repos:
        records, jobs = facts.pulls[repo.name], [job for job in facts.pending if job.repo == repo.name]
        again = Remedy("Once that is mended, wait for the next night or run", "night merge --pr")
        if records.trouble and jobs and repo.pull_requests != "off":
            message = f"The pull requests of {repo.name} are not up to date."
            yield Concern("pull-trouble", "warn", message, records.trouble, None, again, f"pulls {repo.name}")
        for job in jobs if repo.pull_requests != "off" else ():
            if why := records.held.get(job.place.id):
                yield Concern("pull-held", "warn", one_line(why, 600), "", job.key, again)
        for pull in records.open:
            if not (held := [job for job in jobs if facts.pull_of(job) is pull]):
                continue
            draft = ", as a draft" if pull.shown and pull.shown.draft else ""
            yield Concern("pull-open", "info", f"{', '.join(choosing.keys(held))}: in {pull.url}{draft}.")
            if pull.unanswered and not any(job.awaits_revision for job in held):
                by_hand = Remedy(
                    "To revise it yourself", f"{facts.waits.command('revise', held[-1])} -m NOTE"
                )
                yield Concern("pull-unanswered", "warn", pull.unanswered, "", held[-1].key, by_hand)
