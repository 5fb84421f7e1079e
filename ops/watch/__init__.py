"""The watch, as a command and as a loop's job. The runner fetches; an agent reads only what has changed."""

from functools import partial

from ops.job.active import ActiveJob
from ops.job.attempt import require_finished, used_up
from ops.recovery.current import Current
from ops.spending.assigning import assign
from ops.spending.paid_run import paid_run, write_down
from ops.spending.payer import Payer
from ops.watch import pages
from ops.watch.reading import STAY_UNREAD, Reading
from pm import clock
from pm.book.schema import Repo
from pm.errors import CannotDo, print_if_bug
from pm.job import Attempt, Failed, Interrupted, NotAccepted, Reason
from pm.quota.roster import NoAccount
from pm.tasks import without_an_order
from pm.text import one_line


def watch_now(current: Current, repo: Repo, budget_usd: float) -> Reading:
    """Needs the lock. The cost counts towards the caps."""
    workspace, logbook, charter, date = current.workspace, current.logbook, current.charter, clock.tonight()
    if held := current.blockers():
        raise CannotDo(str(held[0]))
    pages.look(workspace, logbook, charter, date)

    def reason_to_stop() -> Reason | None:
        return Reason.STOP if workspace.stop_file.exists() else None

    payer = Payer(workspace, logbook, charter, date, partial(logbook.log, date), reason_to_stop)
    reading = Reading(payer, current.branches, repo.name)
    if reading.changes:
        try:
            assigned = assign(payer.roster(), without_an_order("watch", repo), None)
        except NoAccount as none:
            raise CannotDo(str(none), STAY_UNREAD) from None
        payer.purse.require("watch", budget_usd, STAY_UNREAD)
        reading.take(
            paid_run(payer, "watch", reading.request(assigned, payer.new_folder(".watch"), budget_usd))
        )
    return reading


def watch_job(active: ActiveJob) -> None:
    """In place of a job's usual life: it has no copy and no check, and its note is the digest."""
    job = active.job
    job.copy = ""
    try:
        _read(active)
        job.accept()
    except NotAccepted as stop:
        job.stop(stop)
    except NoAccount as none:
        job.stop(Interrupted(Reason(none.reason), str(none)))
    except Exception as error:
        print_if_bug(error)
        job.stop(Failed(Reason.AGENT, one_line(str(error), 600)))
    active.close()


def _read(active: ActiveJob) -> None:
    payer, job, loop = active.payer, active.job, active.task.loop
    if stop := used_up(active):
        raise stop
    if not (reading := Reading(payer, active.branches, job.repo)).changes:
        raise Failed(Reason.NO_CHANGE, "No change in the sources is left to read.")
    assigned, records = payer.assign(active.task, job), payer.new_folder(job.key)
    request = reading.request(assigned, records, payer.purse.held_for(job.uid), loop.goal if loop else "")
    account, folder = assigned.account, payer.workspace.relative(records)
    job.attempts.append(
        this := Attempt(records=folder, agent=account.agent, account=account.id, model=assigned.model)
    )
    job.role = "watch"  # so that it is not counted with the jobs that write code
    active.step("reading what has changed")
    result = paid_run(payer, "attempt", request, job=job)
    write_down(payer.workspace, job, result)
    this.message = ""  # a page may have dictated it
    require_finished(this)
    reading.take(result)
    this.message = reading.digest
