"""Which reviews and CI runs ask for a revision, of which job, and in what words."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from pm import prompts
from pm.forge import FailedRun, LineComment, Review, mark_of
from pm.issues.text import own_words
from pm.job import Job
from pm.pulls.records import Round

# No forge lets people request changes on their own pull request, and the runner often uses their login.
REVISE = "/revise"
_LONGEST_NOTE = 60_000  # characters


def requests(
    reviews: Sequence[Review], heard: Collection[str], may_write: Callable[[str], bool]
) -> list[Review]:
    """Maintainers' requests for changes that no round has answered, and no approval has taken back."""

    def stands(review: Review, later: Sequence[Review]) -> bool:
        typed = review.verdict == "comment" and review.body.casefold().split()[:1] == [REVISE]
        approved = any(each.author == review.author and each.verdict == "approved" for each in later)
        return (review.verdict == "changes" or typed) and not approved and not mark_of(review.body)

    new = [(index, review) for index, review in enumerate(reviews) if _source(review) not in heard]
    found = [each for index, each in new if stands(each, reviews[index + 1 :]) and may_write(each.author)]
    last = {(review.author, review.commit): review for review in found}

    def whole(review: Review) -> Review:
        """A line comment that is sent singly is a review of its own."""
        singles = (each for _, each in new if each.verdict == "comment" and each not in found)
        own = [review, *(each for each in singles if last.get((each.author, each.commit)) is review)]
        lines = (replace(line, body=own_words(line.body)) for each in own for line in each.comments)
        return replace(review, body=own_words(review.body), comments=tuple(lines))

    return list(map(whole, found))


def ci_source(commit: str) -> str:
    """However many jobs fail on a commit, and however often, it is answered once."""
    return f"ci-{commit}"


def round_for(
    jobs: Sequence[Job], reviews: Sequence[Review], runs: Sequence[FailedRun], commit: str, theirs: str = ""
) -> Round:
    """At most one revision for each order among `jobs`. `theirs` is the diff of what others have pushed."""

    def last_to_touch(comment: LineComment) -> Job:
        return next((job for job in reversed(jobs) if comment.path in job.files), jobs[-1])

    about = [last_to_touch(comment) for review in reviews for comment in review.comments]
    about += [jobs[-1]] if runs or not all(review.comments for review in reviews) else []
    # An order's later item has the earlier ones in its copy, so it can answer for them too.
    targets = {job.parent: job for job in jobs if job in about}
    notes = {}
    for order, job in targets.items():
        own = []
        for review in reviews:
            lines = tuple(each for each in review.comments if last_to_touch(each).parent == order)
            if lines or (not review.comments and job is jobs[-1]):
                own.append(replace(review, comments=lines, body=_without_command(review.body)))
        failed = runs if job is jobs[-1] else ()
        note = prompts.render("review", reviews=own, runs=failed, theirs=theirs, shared=len(targets) > 1)
        notes[job.place.id] = note[:_LONGEST_NOTE].strip()
    said = [_without_command(review.body) for review in reviews]
    said += [comment.body for review in reviews for comment in review.comments]
    return Round([*map(_source, reviews), *([ci_source(commit)] if runs else [])], notes, said=tuple(said))


def awaits(job: Job, note: str) -> bool:
    return job.awaits_revision and was_given(job, note)


def was_given(job: Job, note: str) -> bool:
    """The person's own notes may stand beside it."""
    return bool(job.revision and note in job.revision.note)


def _source(review: Review) -> str:
    return f"review-{review.id}"


def _without_command(body: str) -> str:
    body = body.strip()
    return body[len(REVISE) :].strip() if body.casefold().split()[:1] == [REVISE] else body
