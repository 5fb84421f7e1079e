"""Handing unfinished work to the night as an order with a snapshot, and taking it back."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graph import checklist
from graph.problems import PlanError
from graph.source import read_file
from ops.day import checkout, conversations, goal, plan, store
from ops.day.conversations import Conversation
from ops.day.parts.request import open_request
from ops.day.place import repo_around
from ops.git import snapshot
from ops.git.repository import Repository
from ops.job import intake
from ops.job.local.setups import manifests
from ops.machine import host
from ops.recovery.current import Current, locked, reading
from ops.setup.ordering import missing_fields, place_order
from pm import clock, prompts
from pm.book.add_order import USUAL
from pm.book.charter import trusted_charter
from pm.book.draft import Draft, writing
from pm.book.reader import read_book
from pm.book.schema import Charter, Order, Repo
from pm.day.lines import some
from pm.errors import CannotDo, NightError
from pm.job import Job
from pm.places import nearest
from pm.tasks import Task
from pm.text import code, fenced, night_command, one_line
from pm.workspace import Workspace

_USUAL = USUAL | {"definition_of_done": "All that the title and the notes below ask for is finished."}
_RECENT_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Wish:
    """What the person, or Claude for them, says of the work. The conversation supplies the rest."""

    title: str = ""
    done: str = ""
    next: str = ""
    plan: Path | None = None
    leave: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)  # of the order


@dataclass(frozen=True)
class HandedOver:
    id: str
    title: str
    repo: str
    snapshot: str
    base: str
    commits: int  # that the base lacks
    uncommitted: list[str]
    left_out: dict[str, str]
    check: str | None
    conversation: str | None
    warnings: list[str]


@dataclass(frozen=True)
class TakenOver:
    id: str
    title: str
    snapshot: str
    order: str
    differing: list[str] | None  # handed-over files that are otherwise here; None if that cannot be known
    night_branch: str | None  # has what a night made of it


def conversation_meant(folder: Path, named: str | None, *, titled: bool) -> Conversation | None:
    """The one that is named, or that runs this command; else, lacking a title, the checkout's latest."""
    if not named and ((own := conversations.around()) or titled):
        return own
    top = nearest(str(folder), ".git")
    known = conversations.changed_since(0 if named else store.now() - _RECENT_SECONDS)
    found = [each for each in known if (each.id.startswith(named) if named else each.checkout == top)]
    if named and len(found) != 1:
        raise CannotDo(f"{len(found)} conversations have an id that starts with {named}.", "See `night top`.")
    found = [each for each in found if each.prompts or named]
    return max(found, key=lambda each: each.since, default=None)


def hand_over(
    workspace: Workspace, folder: Path, conversation: Conversation | None, wish: Wish
) -> HandedOver:
    charter = trusted_charter(workspace)
    repo, here = _checkout(charter, folder)
    base_name = repo.base or here.default_branch()
    leave = _held_by_others(here, conversation) | {_inside(here, name): "you asked" for name in wish.leave}
    taken = snapshot.take(here, leave=leave, max_bytes=charter.max_file_mb * 2**20)
    for name in wish.leave:
        if not os.path.lexists(name) and _inside(here, name) not in taken.left_out:
            raise NightError(f"--leave names {name}, which is not there.", "Nothing was handed over.")
    if not (fork := here.objects.merge_base(taken.commit, here.base_commit(base_name))):
        raise CannotDo(f"This branch shares no history with {base_name}.", f"Mend the `base` of {repo.name}.")
    changed = [entry.path for entry in here.objects.differences(fork, taken.commit)]
    _require_not_handed_over(reading(workspace), repo, here, changed)

    title, fields = _title(wish, conversation), {"repo": repo.name} | _check_of_goal(conversation, here, wish)
    fields |= {**wish.fields, "handover": taken.commit[:12]}
    fields |= {spec.name: _USUAL[spec.name] for spec in missing_fields(workspace, charter, fields)}
    _require_acceptable(charter, repo, here, fork, taken.commit, fields)
    notes = _notes(wish, conversation, here, base_name, taken)

    ref = f"{snapshot.REFS}{clock.tonight()}-{taken.commit[:12]}"
    earlier = here.resolve(ref)
    here.move({ref: (earlier, taken.commit)})  # first: an order without its snapshot could not run
    try:
        order = place_order(workspace, title, "night", fields, notes)
    except NightError:
        here.move({ref: (taken.commit, earlier)})
        raise
    if conversation:
        goal.clear(conversation)  # or it would go on working at what is now the night's
    return HandedOver(
        id=order.key,
        title=order.title,
        repo=repo.name,
        snapshot=taken.commit,
        base=base_name,
        commits=len(here.objects.log(f"{taken.commit}^", f"^{fork}")),
        uncommitted=taken.uncommitted,
        left_out=taken.left_out,
        check=order.check or repo.check or None,
        conversation=conversation.id if conversation else None,
        warnings=_warnings(charter, repo, order, changed),
    )


def not_yet_worked(workspace: Workspace, folder: Path) -> list[Order]:
    current = reading(workspace)
    repo = repo_around(current.charter, folder)
    found = _open_handovers(current, repo) if repo else []
    return [task.order for task, job in found if not job or job.outcome in ("queued", "skipped")]


def take_over(workspace: Workspace, folder: Path, key: str) -> TakenOver:
    """Withdraw the order. Its snapshot stays, and no file of the checkout changes."""
    with locked(workspace) as current:
        repo = repo_around(current.charter, folder)
        task, job = _chosen(current, repo, key)
        if job and job.accepted and job.landing in ("pending", "merged"):
            take, drop = (night_command(verb, job.key) for verb in ("merge", "drop"))
            raise CannotDo(f"A night has finished {task.id}.", f"`{take}` takes its work; `{drop}` does not.")
        with writing(workspace) as write:
            lines = [o.line for o in read_book(workspace).orders if (o.key, o.state) == (task.id, "open")]
            draft = Draft.read(workspace.orders, workspace.root)
            write(Draft(draft.name, checklist.tick(draft.text, *lines, mark="-")))
    text = prompts.render("order", task=dataclasses.replace(task, order=replace(task.order, handover="")))
    if task.order.check:
        text = f"{text.rstrip()}\n\nIt is done when its check passes: {code(task.order.check)}\n"
    if conversation := conversations.around():
        with conversations.changing(conversation.id) as record:
            open_request(record, text)
    commit = task.order.handover
    # In full, since `git stash apply` takes a short id that has only digits for an entry's number.
    with contextlib.suppress(NightError):  # its repository may be gone
        commit = current.branches(task.order.repo).repository.resolve(commit) or commit
    in_its_repo = repo and repo.name == task.order.repo
    differing = _differing(current.charter, folder, commit) if in_its_repo else None
    kept = job.branch if job and job.commit and not job.landing else None
    return TakenOver(task.id, task.title, commit, text, differing, kept or None)


def _checkout(charter: Charter, folder: Path) -> tuple[Repo, Repository]:
    top, repo = nearest(str(folder), ".git"), repo_around(charter, folder)
    here = Repository(Path(top))
    if not top or not repo or here.common_dir.resolve() != Repository(repo.path).common_dir.resolve():
        raise CannotDo(
            f"{top or folder} is not a repository of the charter.",
            "Run this in one, or add it with `night init --repo PATH`.",
        )
    here.require_workable()
    return repo, here


def _inside(here: Repository, name: str) -> str:
    path = Path(name).absolute()
    path = Path(os.path.normpath(path.parent.resolve() / path.name))
    if not path.is_relative_to(here.path):
        raise NightError(f"{name} is not in {here.path}.", "--leave takes a file or folder of the checkout.")
    return path.relative_to(here.path).as_posix()


def _held_by_others(here: Repository, own: Conversation | None) -> dict[str, str]:
    """Their half-done work must not reach the base by way of this handover."""
    if not own:
        return {}
    held = (path for other in conversations.live() if other.id != own.id for path in other.edited_after(own))
    return {
        path.relative_to(here.path).as_posix(): "another live conversation is editing it"
        for path in map(Path, held)
        if path.is_relative_to(here.path)
    }


def _open_handovers(current: Current, repo: Repo | None) -> list[tuple[Task, Job | None]]:
    latest = current.waits().latest
    tasks = (task for task in current.tasks if task.state == "open" and task.order.handover and not task.loop)
    return [(task, latest.get(task.id)) for task in tasks if not repo or task.order.repo == repo.name]


def _chosen(current: Current, repo: Repo | None, key: str) -> tuple[Task, Job | None]:
    waiting = _open_handovers(current, None if key else repo)
    found = [each for each in waiting if key.casefold() in ("", each[0].id.casefold())]
    if len(found) == 1:
        return found[0]
    keys = ", ".join(task.id for task, _ in waiting)
    cause = (
        "Several handovers wait." if found else f"{key} is no open handover." if key else "No handover waits."
    )
    raise CannotDo(cause, f"Name one of {keys}." if keys else "")


def _require_not_handed_over(current: Current, repo: Repo, here: Repository, changed: list[str]) -> None:
    for task, job in _open_handovers(current, repo):
        earlier = here.resolve(task.order.handover)
        if not earlier or (job and job.landing == "merged"):
            continue
        fork = here.objects.merge_base(earlier, current.branches(repo.name).base()) or earlier
        if both := [entry.path for entry in here.objects.differences(fork, earlier) if entry.path in changed]:
            finished = job and job.landing == "pending"
            first = night_command("merge", task.id) if finished else f"night handover --take {task.id}"
            raise CannotDo(
                f"{task.id} already holds changes to {some(both)}, so two jobs would do one work.",
                f"Run `{first}`, and hand over again.",
            )


def _require_acceptable(
    charter: Charter, repo: Repo, here: Repository, fork: str, commit: str, fields: Mapping[str, Any]
) -> None:
    """The job's commit will hold this work, so what the night would refuse in it is refused now."""
    order = Order(key="", title="", file=Path(), line=0, **fields)
    checks = Task(id="", title="", order=order, repo=repo).checks
    if found := intake.refused(here.objects, charter, fork, commit, checks, order.frozen, order.mends):
        mends = " --mends PATH allows a change to the check's script." if found[0].reason == "frozen" else ""
        raise CannotDo(
            " ".join(["The night would refuse this work.", *(refusal.message for refusal in found[:5])]),
            f"Nothing was handed over. --leave PATH leaves an uncommitted file out.{mends}",
        )


def _title(wish: Wish, conversation: Conversation | None) -> str:
    if wish.title:
        return wish.title
    if not conversation:
        raise NightError(
            "No conversation is known in this checkout, so nothing says what the work is.",
            'Name it: night handover "Finish the parser" --next "…"',
        )
    request = store.read(conversation.request).partition("\n")[2] if conversation.request else ""
    words = conversation.goal.get("text") or request or "\n".join(conversation.prompts[:1])
    # Without brackets and the like, which an order's title would read as tags, edges or comments.
    plain = words.strip().partition("\n")[0].translate(dict.fromkeys(map(ord, "[]()<>`*~#:@"), " "))
    return f"Finish: {one_line(plain, 70)}" if plain.strip() else "Finish the work of the day"


def _check_of_goal(conversation: Conversation | None, here: Repository, wish: Wish) -> dict[str, Any]:
    aim = goal.of(conversation) if conversation else None
    if not aim or aim.ended or "check" in wish.fields or not Path(aim.folder).is_relative_to(here.path):
        return {}
    folder = Path(aim.folder).relative_to(here.path).as_posix()
    return {"check": aim.check} | ({} if folder == "." else {"dir": folder})


def _notes(
    wish: Wish, conversation: Conversation | None, here: Repository, base: str, taken: snapshot.Snapshot
) -> str:
    """Everything is in a code block, so that no line of a request can pass for a field or an order."""
    request = store.read(conversation.request) if conversation and conversation.request else ""
    prompts_ = [each for each in (conversation.prompts if conversation else ()) if each not in request]
    file = wish.plan or (plan.find(conversation) if conversation else None)
    aim = goal.of(conversation) if conversation else None
    position = checkout.position(str(here.path), base, named=20)
    sections = {
        "The request, word for word": [request],
        "The person's last prompts, oldest first": prompts_,
        "The goal": [aim.text] if aim and not aim.ended else [],
        **_plan_section(file, here, taken.commit),
        "What is done": [wish.done],
        "What is next": [wish.next],
        "Where it stood": ["\n".join([*position, *(f"Left out: {path}" for path in taken.left_out)])],
    }
    blocks = {label: [fenced(text) for text in texts if text.strip()] for label, texts in sections.items()}
    return "\n\n".join(part for label, texts in blocks.items() if texts for part in (f"{label}.", *texts))


def _plan_section(file: Path | None, here: Repository, commit: str) -> dict[str, list[str]]:
    """A plan that the job finds in its copy is only named."""
    if not file:
        return {}
    path = file.resolve()
    name = path.relative_to(here.path).as_posix() if path.is_relative_to(here.path) else ""
    if name and here.objects.read(f"{commit}:{name}") == path.read_bytes():
        return {"The plan is in this file, where what is done is ticked": [name]}
    try:
        return {"The plan": [read_file(path)]}
    except PlanError as error:
        raise NightError(f"{path}: {error.problems[0].message}", "Nothing was handed over.") from None


def _warnings(charter: Charter, repo: Repo, order: Order, changed: list[str]) -> list[str]:
    found = []
    if repo.setup and (files := manifests(changed)) and not order.network:
        found.append(
            f"{files[0]} has changed, and a night installs what the base needs. For a new package, give "
            f"{order.key} a `Network` with its registry."
        )
    if not (order.check or repo.check):
        found.append(f"No check will decide whether it is done. Give {order.key} a `Check`.")
    if host.refusal(charter):
        found.append(f"Nights run on {charter.host}, which must first fetch {snapshot.REFS}* from here.")
    return found


def _differing(charter: Charter, folder: Path, name: str) -> list[str] | None:
    with contextlib.suppress(NightError):
        repo, here = _checkout(charter, folder)
        if then := here.resolve(name):
            objects, now = here.objects, snapshot.take(here, leave={}, max_bytes=charter.max_file_mb * 2**20)
            fork = objects.merge_base(then, here.base_commit(repo.base)) or then
            handed = {entry.path for entry in objects.differences(fork, then)}
            return [entry.path for entry in objects.differences(then, now.commit) if entry.path in handed]
    return None
