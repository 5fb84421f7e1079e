"""Whether the scheduler answers, who has joined it, and where each repository's jobs can run."""

import contextlib
from collections.abc import Iterator

from ops.doctor.line import Diagnosis
from ops.spending.payer import Payer
from pm import clock
from pm.book.schema import Charter
from pm.job import Job
from pm.logbook import Logbook
from pm.text import plural
from pm.workers import NoWorker, unfit
from pm.workspace import Workspace


def workers(workspace: Workspace, charter: Charter) -> Iterator[Diagnosis]:
    from ops.workers.fleet import Fleet

    logbook = Logbook(workspace, preview=True)
    payer = Payer(workspace, logbook, charter, clock.tonight(), print)
    try:
        with contextlib.closing(Fleet(payer, patient=False)) as fleet:
            present = fleet.present()
    except NoWorker as nobody:
        yield Diagnosis("workers", "fail", str(nobody))
        return
    running, usable = logbook.find(Job, outcome="running"), [each for each, why in present.items() if not why]
    for worker, why in present.items():
        logins = ", ".join(each.id for each in worker.logins)
        facts = [worker.system, plural(worker.slots, "slot"), f"logins {logins}"]
        facts += [f"runs {job.key}" for job in running if job.worker == worker.name]
        yield Diagnosis(f"worker {worker.name}", "warn" if why else "ok", why or "; ".join(facts))
    for repo in charter.repos:
        causes = {worker.name: unfit(worker, charter, repo, charter.agent) for worker in usable}
        if able := [name for name, why in causes.items() if not why]:
            yield Diagnosis(f"workers {repo.name}", "ok", f"its jobs run on {', '.join(able)}")
        else:
            why = " ".join(causes.values()) or "No worker can be used. Start one with `night worker`."
            yield Diagnosis(f"workers {repo.name}", "fail", why)
    if (slots := sum(worker.slots for worker in usable)) > charter.parallel:
        yield Diagnosis(
            "workers", "warn", f"They have {slots} slots, but `parallel` is {charter.parallel}. Raise it."
        )
