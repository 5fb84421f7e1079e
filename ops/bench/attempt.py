"""One agent run at one task, and its grade. The work is kept between the two, so a stop loses nothing."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from health.bench import leaks
from health.scorers.patch import read_patch
from ops.agents.protocol import Request, Result
from ops.agents.run_folder import RunFolder
from ops.bench.grader import Grader
from ops.git import packs
from ops.job.guidance import guidance_at
from ops.job.local import LocalCopy
from ops.job.prompt import instructions
from ops.spending.paid_run import paid_run
from ops.spending.payer import Payer
from pm import prompts
from pm.bench.benchmark import Benchmark, BenchRun, BenchTask
from pm.bench.setups import Setup
from pm.book.schema import Account
from pm.errors import CannotDo
from pm.job import Interrupted, Reason
from pm.text import code, one_line

_PACK = "work.pack"
_RAN_OUT = {"budget": "it ran out of money", "timeout": "it ran out of time"}


def attempt(
    payer: Payer, benchmark: Benchmark, copy: LocalCopy, task: BenchTask, setup: Setup, account: Account
) -> BenchRun:
    """Raises if the run ended for a reason that says nothing of its setup. Its cost counts all the same."""
    objects, records = copy.objects, payer.new_folder(benchmark.folder)
    answer = read_patch(objects.patch(task.parent, task.commit))
    old_files = (objects.read(f"{task.parent}:{file.old_path}").decode(errors="replace") for file in answer)
    known = "\n".join([task.asked, *old_files])
    names = leaks.new_names(answer, known)
    prompt = prompts.render(
        "bench",
        repo=benchmark.repo,
        task=task,
        names=names,
        charter=copy.charter,
        instructions=instructions(objects, task.parent),
        copy=str(copy.path),
        check=benchmark.check,
        budget=benchmark.budget_usd,
    )
    copy.build(task.parent)
    copy.hand_over(benchmark.id, objects.tree(task.parent))
    with copy.agent() as run_agent:
        request = Request(
            prompt=prompt,
            charter=copy.charter,
            account=account,
            records=records,
            budget_usd=benchmark.budget_usd,
            seconds=copy.charter.timeout_minutes * 60,
            model=setup.model,
            effort=setup.effort,
            subagents=tuple(guidance_at(objects, task.parent).subagents),
        )
        result = paid_run(payer, "bench", request, run=run_agent)
    _require_an_ending_of_its_own(payer, setup, result)
    charge = benchmark.charges(payer.logbook)[-1]
    run = BenchRun(
        task=task.commit,
        setup=setup,
        grade="ungraded",
        ran_out=result.ending in _RAN_OUT,
        cost_usd=None if charge.basis == "unknown" else charge.cost_usd,
        seconds=result.seconds,
        records=charge.records,
        work=_keep(replace(copy, watch=lambda: None), task, records),  # it is paid for, so nothing stops this
    )
    passages = leaks.passages_in(RunFolder(records).transcript)
    # A file that it copied unread shows here.
    left = leaks.Passage(False, objects.patch(task.parent, run.work))
    signs = leaks.signs_of(answer, f"{known}\n{prompt}", partial(objects.lines_with, task.parent))
    if not passages:
        run.grade, run.why = "thrown-out", "it left no transcript, so what it saw is not known"
    elif line := leaks.seen(signs, [*passages, left]):
        run.grade, run.why = "thrown-out", f"it saw the answer, such as {code(one_line(line, 80))}"
    elif result.ending != "completed":
        run.grade, run.why = "failed", _RAN_OUT.get(result.ending, one_line(result.detail))
    return run


def grade(copy: LocalCopy, task: BenchTask, run: BenchRun) -> None:
    records = copy.workspace.root / run.records
    if not (records / _PACK).exists():
        run.grade, run.why = "thrown-out", "its work was cleared away before it was graded"
        return
    packs.unpack(copy.objects, (records / _PACK).read_bytes())
    run.why = Grader(replace(copy, logs=records), task).why_failed(run.work)
    run.grade = "failed" if run.why else "passed"


def _require_an_ending_of_its_own(payer: Payer, setup: Setup, result: Result) -> None:
    # An error before the first step is more likely a mistyped model than a weak one.
    failed = result.ending in _RAN_OUT or (result.ending == "error" and result.progress.steps)
    if result.ending == "completed" or (failed and not result.slept):
        return
    if reason := payer.reason_to_stop():
        raise Interrupted(Reason(reason))
    detail = (
        f"The plan's quota stopped it ({result.detail})." if result.ending == "stopped" else result.detail
    )
    why = "The machine slept." if result.slept else detail
    raise CannotDo(f"A run of {setup} could not finish, and does not count. {why}", result.fix)


def _keep(copy: LocalCopy, task: BenchTask, records: Path) -> str:
    """The commit of what the agent left. Its objects go among its records, and not into the repository."""
    objects, tree = copy.objects, copy.take().tree
    if copy.repo.format and tree != objects.tree(task.parent):
        tree = copy.take(formatted=True).tree
    work = objects.commit(tree, task.parent, "The agent's work")
    (records / _PACK).write_bytes(packs.pack(objects, [work], [task.parent]))
    return work
