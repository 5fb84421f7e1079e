"""What the person is told after each action, on the terminal and on the served page."""

from ops.morning.merge import Merged
from pm.book.schema import Charter, Order
from pm.choosing import keys
from pm.job import Job
from pm.text import night_command


def merged_text(result: Merged) -> str:
    lines = [] if result.repos else ["Nothing waits to be merged."]
    for repo in result.repos:
        what = ", ".join(repo.jobs) or "your own commits"
        if repo.pull_request is None:
            lines.append(f"{repo.repo}: merged {what} into {repo.base}, at {repo.commit[:12]}.")
        else:
            lines.append(f"{repo.repo}: offered {what} in {repo.pull_request}")
    if any(repo.pull_request for repo in result.repos):
        lines.append("Once that is merged, `night merge` ticks the boxes.")
    return "\n".join(lines) + (f"\nTicked {', '.join(result.ticked)}." if result.ticked else "")


def dropped_text(jobs: list[Job], undoing: list[str]) -> str:
    undo = f"\nTo undo that: {night_command('drop --undo', *undoing)}" if undoing else ""
    along = "".join(f"\n{job.key}: {job.took_along}" for job in jobs if job.took_along)
    return f"Dropped {', '.join(keys(jobs))}.{along}{undo}"


def undone_text(jobs: list[Job]) -> str:
    return "\n".join(
        f"{job.key} is back on {job.branch}." if job.landing == "pending" else f"{job.key} waits as it did."
        for job in jobs
    )


def retried_text(keys: list[str]) -> str:
    return f"{', '.join(keys)} will run in the next night."


def accepted_text(jobs: list[Job]) -> str:
    return "\n".join(
        f"Accepted {job.key} onto {job.branch}. `night merge` brings it in."
        if job.landing == "pending"
        else f"Accepted {job.key}. `night merge` ticks its box."
        for job in jobs
    )


def revised_text(job: Job) -> str:
    return f"{job.key} will be revised in the next night. If that fails, its work stays as it is."


def reworded_text(job: Job) -> str:
    subject = job.reworded.partition("\n")[0]
    return f"{job.key}: {subject}" if subject else "The message is as it was."


def follow_up_text(order: Order) -> str:
    return f"{order.key}, at {order.file}:{order.line}, will act on it in the next night."


def called_off_text(jobs: list[Job]) -> str:
    return f"The revision of {', '.join(keys(jobs))} is called off."


def resumed_text(charter: Charter) -> str:
    return (
        "The charter is still paused: set `paused: no` in it." if charter.paused else "Nights may run again."
    )
