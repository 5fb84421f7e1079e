"""Pushing, and opening, updating and closing pull requests. Each step can be repeated after a kill."""

from fence.credentials import masked
from health import pull_request as words
from health.assessment import assessment_of
from ops.forge.protocol import PullEdit, unless
from ops.pulls import reviews
from ops.pulls.context import PullRequests, stops_all
from ops.pulls.preparing import Plan, Prepared, title_of
from pm import revisions
from pm.errors import CannotDo, NightError
from pm.forge import PullRequest
from pm.job import UNDONE_OR_LOST, Job
from pm.pulls import description
from pm.pulls.grouping import Group
from pm.pulls.records import Shown
from pm.text import code, one_line

_LONGEST_TEMPLATE = 10_000  # characters


def send(prs: PullRequests, plan: Plan) -> list[Prepared]:
    """Returns those that are up to date now. The others are added to `plan.held`."""
    sent: list[Prepared] = []
    for each in plan.ready:
        try:
            if each.group.on in plan.held:
                raise CannotDo(f"It is stacked on {each.group.on.name}, which is held back.")
            _push(prs, each)
            _show(prs, each)
            reviews.answer(prs, each.pull)
            sent.append(each)
        except NightError as error:
            if stops_all(error):
                raise
            plan.held[each.group] = error
    for group, why in plan.held.items():
        if group.pull and group.pull.head in prs.seen:
            reviews.answer(prs, group.pull, held=why.cause.partition("\n")[0])
    return sent


def close_the_empty(prs: PullRequests, plan: Plan) -> None:
    """Those whose work the person has dropped, or has merged and pushed by other means."""
    groups = [*(each.group for each in plan.ready), *plan.held, *plan.postponed]
    objects = prs.branch.repository.objects
    for pull in prs.records.open:
        if not pull.pushed or prs.pending_in(pull) or any(group.pull is pull for group in groups):
            continue
        first = prs.logbook.find(Job, id=tuple(pull.pushed.jobs))
        jobs = [revisions.standing(prs.logbook, job) for job in first]
        merges = {job.merged_in for job in jobs if job.landing == "merged"}
        if any(job.landing in UNDONE_OR_LOST for job in jobs) or (pull.by_hand and not jobs):
            continue
        on_the_base = (at and objects.contains(prs.remote.base_commit, at) for at in merges)
        if objects.missing(*merges) or not all(on_the_base):
            continue
        if pull.head in prs.seen:
            fate = f"is in {code(prs.remote.base)} already" if merges else "was dropped"
            prs.say(pull, f"closed-{pull.pushed.tip[:12]}", f"Closing this, since its work {fate}.")
            prs.forge.close_pull(pull.number)
            prs.tell(f"{pull.url} is closed, since its work {fate}.")
        pull.state = "closed"
        prs.save()


def _push(prs: PullRequests, each: Prepared) -> None:
    pull, version = each.pull, each.version
    if each.there is not None and pull.number and prs.forge.pull(pull.number).state != "open":
        raise CannotDo(f"{pull.url} was merged or closed just now.", "The next run takes that in.")
    # A revision from before its job came here is no news.
    known = pull.pushed.jobs if pull.pushed else {}
    pull.said += [reviews.revised_mark(j) for j in each.group.jobs if j.revises and j.place.id not in known]
    pull.state = "open"
    if not any(other is pull for other in prs.records.pulls):
        prs.records.pulls.append(pull)
    if version != pull.pushed:
        pull.pushing = version
        prs.branch.repository.set_ref(f"refs/night/forge/ours/{pull.head}", version.commit)
        prs.save()
        if each.there is not None:
            prs.remote.push(pull.head, each.there, version.tip)
        pull.pushed, pull.pushing = version, None
    prs.save()


def _show(prs: PullRequests, each: Prepared) -> None:
    pull, wanted = each.pull, _wanted(prs, each)
    seen = prs.seen.get(pull.head) or prs.forge.find_pull(pull.head)  # the person may have opened it
    if not seen:
        pull.shown = wanted
        prs.save()
        seen = _open(prs, each, wanted)
        prs.log(f"Opened {seen.url}")
    elif wanted != pull.shown:
        _update(prs, seen.number, pull.shown, wanted)
    pull.number, pull.url, pull.shown = seen.number, seen.url, wanted
    prs.save()


def _open(prs: PullRequests, each: Prepared, wanted: Shown) -> PullRequest:
    body = description.from_template(_template(prs), wanted.parts)

    def open_as(*, draft: bool) -> PullRequest:
        labels = prs.repo.pull_request_labels
        return prs.forge.open_pull(
            head=each.pull.head, base=wanted.base, title=wanted.title, body=body, draft=draft, labels=labels
        )

    if wanted.draft:
        with unless("refused"):  # GitHub has no drafts in some private repositories
            return open_as(draft=True)
    return open_as(draft=False)


def _update(prs: PullRequests, number: int, last: Shown | None, wanted: Shown) -> None:
    """Only what has changed on our side, on the text as it is this moment: checks may have taken long."""
    now = prs.forge.pull(number)
    if last and not last.parts:  # an earlier version wrote all of it
        body = description.from_template(_template(prs), wanted.parts)
    else:
        changed = {
            name: text for name, text in wanted.parts.items() if not last or last.parts.get(name) != text
        }
        body = description.updated(now.body, changed)
    edit = PullEdit(
        title=wanted.title if last and now.title == last.title != wanted.title else None,
        body=None if body == now.body else body,
        base=wanted.base if last and wanted.base not in (last.base, now.base) else None,
        draft=wanted.draft if wanted.draft != bool(last and last.draft) else None,
        labels=() if last else prs.repo.pull_request_labels,
    )
    prs.forge.update_pull(number, edit)


def _wanted(prs: PullRequests, each: Prepared) -> Shown:
    group = each.group
    assessed = [(job, assessment_of(prs.logbook, job)) for job in (*group.carried, *group.jobs)]
    own = assessed[len(group.carried) :]
    draft = any(words.is_doubted(*pair) for pair in assessed)
    issues = {job.issue: _finishes(prs, group, job) for job in group.jobs if job.issue}
    parts = words.parts(prs.current.workspace, own, issues, _remarks(prs, group))
    return Shown(title=one_line(masked(title_of(prs, group)), 200), parts=parts, base=each.base, draft=draft)


def _finishes(prs: PullRequests, group: Group, job: Job) -> bool:
    """Whether nothing of the job's order is left once this is merged."""
    latest, own = prs.current.waits().latest, {each.id for each in group.jobs}
    tasks = (task for task in prs.current.tasks if task.order.key == job.parent and task.state == "open")
    found = [latest.get(task.id) for task in tasks]
    return job.kind != "loop" and all(
        each and (each.id in own or each.is_note or each.landing == "merged") for each in found
    )


def _remarks(prs: PullRequests, group: Group) -> list[str]:
    def named(jobs: list[Job]) -> str:
        pulls = [(job, prs.records.of(job)) for job in jobs]
        return ", ".join(dict.fromkeys(f"#{p.number}" if p and p.number else code(j.key) for j, p in pulls))

    if group.on:
        return [f"Stacked on {named(group.on.jobs)}: merge that first."]
    if group.carried:
        return [f"This also holds the commits of {named(group.carried)}: merge that first."]
    return []


def _template(prs: PullRequests) -> str:
    """From the base, where no agent has written."""
    objects, base = prs.branch.repository.objects, prs.remote.base_commit
    path = description.template_among(objects.listing(base), prs.forge.place.kind)
    text = objects.read(f"{base}:{path}").decode("utf-8-sig", errors="replace") if path else ""
    return text[:_LONGEST_TEMPLATE]
