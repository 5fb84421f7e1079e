"""When changing nothing is a job well done: an item that only verifies or is met already, an idle loop."""

from health.scorers.report import admission, claim_of_work
from pm.job import Attempt, Job
from pm.text import one_line

_EDITS = ("Edit:", "MultiEdit:", "NotebookEdit:", "Write:")


def why_not_accepted(job: Job, this: Attempt, plan: str) -> str | None:
    """What is held against an attempt that changed nothing. `plan` is the name of its plan's file.

    The check that ran before the agent has seen these very files, so it decides.
    """
    if job.kind == "order" or job.revises or any(each.feedback for each in job.kept_attempts):
        return "The agent changed nothing."
    if not (closing := this.closing):
        cause = "its last message lacks the four closing lines"
    elif claim := claim_of_work(closing.did, plan):
        cause = f"it says: {one_line(claim, 200)}"
    elif refused := next((each for each in this.denials if each.startswith(_EDITS)), None):
        cause = f"an edit of its was refused ({refused})"
    elif job.before and not job.before.passed:
        cause = "its check fails"
    elif job.kind == "loop":
        return None
    elif not job.before:
        cause = "no check shows that the item is met"
    elif admitted := admission(this.message):
        cause = f"it says: {one_line(admitted, 200)}"
    elif closing.asks:
        cause = "it has a question"
    else:
        return None
    return f"The agent changed nothing, and {cause.removesuffix('.')}."
