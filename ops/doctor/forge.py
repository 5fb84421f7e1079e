"""Whether a repository's forge answers, and lets the token do what the charter asks for."""

from collections.abc import Iterator

from ops.doctor.line import Diagnosis
from pm.book.schema import Repo
from pm.text import code, plural


def is_wanted(repo: Repo) -> bool:
    return bool(repo.issues or repo.forge or repo.linear or repo.pull_requests != "off")


def forge(check: str, repo: Repo) -> Iterator[Diagnosis]:
    from ops.forge.connect import connect, connect_tracker

    if repo.forge or repo.pull_requests != "off" or not repo.linear:
        hosting = connect(repo)
        where, me = f"{hosting.place.url}/{hosting.place.repository}", hosting.me()
        hosting.find_pull("night/none")  # a repository that it cannot see would pass for a lack of access
        hosting.may_write("ghost")  # some tokens may ask only about themselves
        if hosting.may_write(me):
            yield Diagnosis(check, "ok", f"{where}, as {me}")
        else:
            fix = "Labels and reviews can be vetted only with a token of somebody who has."
            yield Diagnosis(check, "warn", f"{me} has no write access to {where}. {fix}")
    if repo.issues:
        tracker = connect_tracker(repo)
        found = plural(len(tracker.labelled(repo.issues)), "open issue")
        where = f" in Linear's {repo.linear.team}, as {tracker.me()}" if repo.linear else ""
        yield Diagnosis(check, "ok", f"{found} with the label {code(repo.issues)}{where}")
    elif repo.linear:
        yield Diagnosis(check, "warn", "`linear` is set, but no label is. Name one as `issues`.")
