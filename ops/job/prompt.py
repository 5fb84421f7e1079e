"""A job's prompt, from measurements of its copy and from the records. `night tonight` shows the same one."""

from pathlib import Path, PurePosixPath

from ops import knowledge
from ops.agents import AGENTS
from ops.branches.night_branch import NightBranch
from ops.git.objects import Objects
from ops.job.guidance import guidance_at, own_instructions
from pm import commit_message, prompts, search, workarounds
from pm.aftermath import unscored
from pm.book.schema import AgentName, Charter
from pm.guidance import decoded, within_room
from pm.job import Job
from pm.logbook import Logbook
from pm.tasks import Task
from pm.text import one_line, plural

_MOST_INSTRUCTIONS = 40_000  # characters of one file
_REMEMBERED_ATTEMPTS = 3
_MOST_PREREQUISITES = 12
_LOOKED_BACK = 60  # records, so that a job costs no more at the end of a very long night


def prerequisites(logbook: Logbook, task: Task) -> list[Job]:
    return [job for job in map(logbook.last_accepted, task.needs) if job]


def job_prompt(
    charter: Charter,
    branch: NightBranch,
    task: Task,
    job: Job,
    *,
    agent: AgentName,
    copy: Path,
    lent: dict[str, Path],
    budget: float,
) -> str:
    objects = branch.repository.objects
    ahead = int(objects.git("rev-list", "--count", job.start, f"^{branch.base()}"))
    cli, guidance = AGENTS[agent].CLI, guidance_at(objects, job.start)
    on_the_way = instructions(objects, job.start, task.order.dir)
    further = [
        file
        for file in guidance.instructions
        if file.text not in on_the_way.values()
        and (file.path not in on_the_way or len(file.text) > _MOST_INSTRUCTIONS)
    ]
    quoted, named = within_room(further, f"{task.wish} {task.order.dir}")
    return prompts.render(
        "job",
        charter=charter,
        job=job,
        briefing=task.briefing,
        commit=_about_its_commit(branch, job) if task.order.changes != "none" else "",
        workarounds=_workarounds(branch.logbook, task, job),
        related=_related(branch.logbook, task, job),
        notes=_notes(charter, branch, task, job),
        prerequisites=prerequisites(branch.logbook, task)[-_MOST_PREREQUISITES:],
        own=own_instructions(cli, branch.repo) if charter.own_instructions else {},
        instructions=on_the_way,
        quoted=quoted,
        named=named,
        skills=guidance.skills,
        guarded=cli.will_not_edit,
        placeholders=cli.has_placeholders,
        copy=str(copy),
        flaky=branch.logbook.flaky(job.repo),
        setup=branch.repo.setup,
        position=f"{branch.base_name} with {plural(ahead, 'unmerged commit')} on top"
        if ahead
        else branch.base_name,
        lent={what: str(path) for what, path in lent.items()},
        attempts=task.attempts(charter) + job.rebased,
        budget=budget,
        minutes=max(1, round(charter.timeout_minutes - job.agent_seconds / 60)),
        earlier=[attempt for attempt in job.kept_attempts if attempt.feedback][-_REMEMBERED_ATTEMPTS:],
        interrupted=bool(job.last_attempt and not job.last_attempt.counts),
        hosts=(*task.order.network, *charter.network),
    )


def _related(logbook: Logbook, task: Task, job: Job) -> list[str]:
    """What those jobs did and decided. The passage that matched may well be their cost and their time."""
    told = []
    for hit in search.related(logbook, f"{task.title} {task.definition}", repo=job.repo, key=job.key):
        if hit.is_decision:
            told.append(str(hit))
            continue
        for other in logbook.find(Job, date=hit.date, key=hit.job)[-1:]:
            if closing := other.closing:
                said = " ".join([*closing.lines()[1:3], closing.text])
                told.append(
                    one_line(f"{other.date} {other.key} {other.title} ({other.outcome}). {said}", 700)
                )
    return told


def _notes(charter: Charter, branch: NightBranch, task: Task, job: Job) -> list[str]:
    hits = knowledge.for_a_job(branch.logbook, charter, branch.repo, job.date, task.title, task.definition)
    return [one_line(f"{hit} ({hit.collection}, {Path(hit.file).name})", 800) for hit in hits]


def _about_its_commit(branch: NightBranch, job: Job) -> str:
    has_one = job.first_draft or any(attempt.commit_message for attempt in job.kept_attempts)
    so_far = commit_message.draft(job) if has_one else ""
    return prompts.render("commit", style=branch.messages.style, draft=so_far)


def _workarounds(logbook: Logbook, task: Task, job: Job) -> list[str]:
    """With those that tonight's earlier jobs noted, which are in no file yet."""
    jobs = (each for each in unscored(logbook, job.id - _LOOKED_BACK) if each.repo == task.order.repo)
    return workarounds.newest(
        [*task.workarounds, *(note for each in jobs for note in workarounds.noted_by(each))]
    )


def instructions(objects: Objects, commit: str, dir: str = "") -> dict[str, str]:
    """CLAUDE.md and AGENTS.md from the root down to `dir`. Read from git, so no link can lead outside."""
    folders = [*reversed(PurePosixPath(dir).parents), PurePosixPath(dir)]
    paths = [str(folder / name) for folder in folders for name in ("CLAUDE.md", "AGENTS.md")]
    first_with: dict[str, str] = {}
    for path in paths:
        text = decoded(objects.read(f"{commit}:{path}"))
        first_with.setdefault(text[:_MOST_INSTRUCTIONS], path)
    return {path: text for text, path in first_with.items() if text}
