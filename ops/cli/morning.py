"""The commands that settle what a night has left."""

from typing import BinaryIO

import click

from health import summary
from ops.cli._morning import edit_message, print_decision, print_job
from ops.cli._output import attended, json_option, print_json, say, show, warn
from ops.cli._walk import Walk
from ops.job.drop import drop
from ops.morning import acting, resume, said
from ops.morning.accept import accept, undo_drop, undoing
from ops.morning.by_hand import open_folder
from ops.morning.merge import merge
from ops.morning.offers import Waiting, waiting
from ops.morning.pull_request import offer
from ops.morning.retry import retry
from ops.morning.revise import call_off, revise
from ops.recovery import lock
from ops.recovery.current import reading
from pm.book.charter import read_charter
from pm.choosing import keys
from pm.decisions.page import Decision, open_decisions
from pm.errors import CannotDo, NightError
from pm.text import first_few
from pm.workspace import Workspace

_no_check_option = click.option(
    "--no-check", is_flag=True, help="Do not check a combination that was never checked together."
)


@click.command("morning")
@json_option
def morning_command(as_json: bool) -> None:
    """Go through the jobs and decisions that wait, with one key for each.

    With no terminal, list them with their commands.
    """
    workspace = Workspace.find()
    current = reading(workspace)
    if current.running:
        with lock.holding(workspace, patience=0):  # its refusal says what is running
            raise lock.Busy
    jobs, decisions = waiting(current.require_readable()), open_decisions(workspace)
    if as_json:
        asked = [_decision_json(decision) for decision in decisions]
        print_json({"jobs": [_job_json(each) for each in jobs], "decisions": asked})
    elif not jobs and not decisions:
        say("Nothing waits for you.")
    elif attended():
        Walk(workspace).through(jobs)
    else:
        for each in jobs:
            print_job(each)
            answers = _commands(each.question)[:1] if each.question else []
            say(f"  → {'  |  '.join([*answers, *each.commands.values()])}\n")
        for decision in (one for one in decisions if all(each.question != one for each in jobs)):
            print_decision(decision)
            say(f"  → {'  |  '.join(_commands(decision))}\n")
        if any(each.revisable for each in jobs):
            say("To ask for changes to a job's work: night revise JOB -m NOTE")
        accepted = [each for each in jobs if each.job.landing == "pending" or each.job.is_note]
        if accepted and all("merge" in each.commands for each in accepted):
            warned = [each.name for each in accepted if any(f.severity != "info" for f in each.findings)]
            too = f", with {first_few(warned)} in spite of the warnings" if warned else ""
            say(f"To take all that was accepted{too}: night merge")


def _commands(decision: Decision) -> list[str]:
    return [f"night decide {decision.id} ANSWER", f"night decide {decision.id} --park"]


def _job_json(each: Waiting) -> dict[str, object]:
    named = ("date", "title", "repo", "outcome", "reason", "detail", "landing", "branch", "commit")
    facts = {name: getattr(each.job, name) for name in named}
    facts |= summary.as_json(each.job, each.assessment) | {"revisable": each.revisable}
    facts |= {"message": each.message, "decision": each.question and each.question.id}
    return {"id": each.job.key, **facts, "findings": each.findings, "commands": list(each.commands.values())}


def _decision_json(decision: Decision) -> dict[str, object]:
    facts = {name: getattr(decision, name) for name in ("id", "date", "job", "question", "context")}
    return {**facts, "commands": _commands(decision)}


@click.command("merge")
@click.argument("jobs", nargs=-1, metavar="[JOB…]")
@click.option("--pr", "as_pr", is_flag=True, help="Push, and open a pull request instead.")
@click.option("--each", is_flag=True, help="With --pr: a pull request for each order.")
@_no_check_option
@json_option
def merge_command(jobs: tuple[str, ...], as_pr: bool, each: bool, no_check: bool, as_json: bool) -> None:
    """Bring the night's work into the base, and tick its boxes.

    With JOB, only that job and what it needs. A plan's key means all its items.
    """
    if each and not as_pr:
        raise click.UsageError("--each goes with --pr.")
    with acting(Workspace.find()) as current:
        if as_pr:
            result, refusals = offer(current, jobs, each=each, check=not no_check, tell=warn)
        else:
            result, refusals = merge(current, jobs, check=not no_check, tell=warn), []
    if as_json or result.repos or not refusals:
        show(as_json, result, said.merged_text(result))
    if refusals:
        raise CannotDo("\n".join(refusals))


@click.command("accept")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@json_option
def accept_command(jobs: tuple[str, ...], as_json: bool) -> None:
    """Put refused, blocked, interrupted or dropped work on the night branch."""
    with acting(Workspace.find()) as current:
        accepted = accept(current, jobs, warn)
    show(as_json, {"accepted": keys(accepted)}, said.accepted_text(accepted))


@click.command("drop")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@click.option("--undo", is_flag=True, help="Put dropped jobs back as they were.")
@_no_check_option
@json_option
def drop_command(jobs: tuple[str, ...], undo: bool, no_check: bool, as_json: bool) -> None:
    """Take a job, and what needs it, out of the night branch."""
    with acting(Workspace.find()) as current:
        found = undo_drop(current, jobs, warn) if undo else drop(current, jobs, check=not no_check, tell=warn)
        text = said.undone_text(found) if undo else said.dropped_text(found, undoing(current, found))
    show(as_json, {"restored" if undo else "dropped": keys(found)}, text)


@click.command("revise")
@click.argument("job")
@click.option("-m", "--note", "notes", multiple=True, metavar="NOTE", help="What should change.")
@click.option("-F", "--file", type=click.File("rb"), help="Read the note from a file, or `-` for stdin.")
@click.option("--cancel", is_flag=True, help="Call off a revision that has yet to run.")
@json_option
def revise_command(
    job: str, notes: tuple[str, ...], file: BinaryIO | None, cancel: bool, as_json: bool
) -> None:
    """Have the next night change a job's work as a note says.

    It starts from that work, accepted or refused, and replaces the job's commit. If it fails, the first work
    stands. With no note, it is for your answer to the job's question, or is the last revision again.
    """
    if cancel and (notes or file):
        raise click.UsageError("--cancel takes no note.")
    note = "\n\n".join([*notes, *([_text_of(file)] if file else [])])
    with acting(Workspace.find()) as current:
        jobs = call_off(current, job) if cancel else [revise(current, job, note)]
    text = said.called_off_text(jobs) if cancel else said.revised_text(jobs[0])
    show(as_json, {"called_off" if cancel else "revised": keys(jobs)}, text)


@click.command("reword")
@click.argument("job")
@click.option("-m", "--message", "parts", multiple=True, metavar="TEXT", help="A paragraph of the message.")
@click.option("-F", "--file", type=click.File("rb"), help="Read the message from a file, or `-` for stdin.")
@json_option
def reword_command(job: str, parts: tuple[str, ...], file: BinaryIO | None, as_json: bool) -> None:
    """Change the message of a job's commit.

    With no message, it opens in git's editor.
    """
    given = [*parts, *([_text_of(file)] if file else [])]
    if not given and not attended():
        raise NightError("There is no message.", "Give one with `-m`, or run this on a terminal.")
    found = edit_message(Workspace.find(), job, "\n\n".join(given) if given else None)
    show(as_json, {"id": found.key, "message": found.reworded}, said.reworded_text(found))


def _text_of(file: BinaryIO) -> str:
    try:
        text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise NightError(f"{file.name} is not UTF-8 text.", "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@click.command("retry")
@click.argument("jobs", nargs=-1, required=True, metavar="JOB…")
@click.option("-m", "--note", default="", help="Something for its next prompt.")
@json_option
def retry_command(jobs: tuple[str, ...], note: str, as_json: bool) -> None:
    """Let a failed, blocked or dropped job run again."""
    with acting(Workspace.find()) as current:
        retried = keys(retry(current, jobs, note))
    show(as_json, {"retried": retried}, said.retried_text(retried))


@click.command("open")
@click.argument("job")
@json_option
def open_command(job: str, as_json: bool) -> None:
    """Put a job's work in a folder, to carry on by hand.

    Only the folder goes to stdout, so `cd "$(night open JOB)"` works.
    """
    with acting(Workspace.find()) as current:
        found, folder, branch = open_folder(current, job)
    if as_json:
        print_json({"id": found.key, "path": folder, "branch": branch})
    else:
        say(str(folder))
        name = f"{found.key}@{found.place.date}" if found.kind == "loop" else found.key  # it will run again
        warn(f"Commit there; `night accept {name}` then puts it all on the night branch.")


@click.command("resume")
@json_option
def resume_command(as_json: bool) -> None:
    """Lift STOP, and a pause after overspending."""
    workspace = Workspace.find()
    charter = read_charter(workspace)[0]
    resume(workspace, charter)
    show(as_json, {"stopped": False, "paused": charter.paused}, said.resumed_text(charter))
