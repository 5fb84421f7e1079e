"""Whether QMD answers, and has what the charter names. No night needs it, so nothing here is a failure."""

from collections.abc import Iterator

from ops.doctor.line import Diagnosis
from ops.knowledge import Qmd
from pm.book.schema import Charter
from pm.errors import NightError
from pm.qmd import quoting
from pm.text import plural
from pm.workspace import Workspace


def answers(workspace: Workspace, charter: Charter) -> Iterator[Diagnosis]:
    if not charter.qmd:
        return
    try:
        index = Qmd(workspace, charter)
        index.notes(["night"], 1)
    except NightError as error:
        yield Diagnosis("qmd", "warn", str(error))
        return
    yield Diagnosis("qmd", "ok", f"it answers, and has {plural(len(index.collections), 'collection')}")
    yield from (Diagnosis("qmd", "warn", why) for why in quoting.withheld(charter, index.collections))
