"""One small fenced agent run that proposes a repository's commands. Nothing that it answers is run here."""

from collections.abc import Sequence
from functools import partial

import msgspec

from health.judge.answer import closed_schema
from ops.agents.protocol import Request
from ops.job.try_repository import trial
from ops.probe import require_proved
from ops.recovery.current import locked
from ops.setup.project import Suggestion
from ops.spending.assigning import model_for
from ops.spending.paid_run import paid_run
from ops.spending.payer import Payer
from pm import clock, prompts
from pm.book.schema import Repo
from pm.errors import CannotDo
from pm.text import printable
from pm.workspace import Workspace

_SECONDS = 300
_KEYS = ("setup", "check", "format")
_SCHEMA = closed_schema({key: {"type": "string"} for key in _KEYS})


def ask_agent(workspace: Workspace, repo: Repo, budget_usd: float, failures: Sequence[str]) -> Suggestion:
    """The cost counts towards the caps. Raises NightError if there is no answer."""
    with locked(workspace) as current:
        charter, logbook, date = current.charter, current.logbook, clock.tonight()
        payer = Payer(workspace, logbook, charter, date, partial(logbook.log, date))
        model = model_for(charter, None, charter.agent)
        account = payer.roster().choose(charter.agent, None, model)
        payer.purse.require("proposal", budget_usd)
        require_proved(workspace, charter, charter.agent)
        with trial(workspace, charter, msgspec.structs.replace(repo, setup="")) as tried:
            tried.set_up()
            with tried.copy.site() as site:
                request = Request(
                    prompt=prompts.render("commands", failures=failures),
                    charter=charter,
                    account=account,
                    records=payer.new_folder(".proposal"),
                    budget_usd=budget_usd,
                    seconds=_SECONDS,
                    site=site,
                    model=model,
                    effort="low",
                    schema=_SCHEMA,
                )
                result = paid_run(payer, "proposal", request)
    answer = result.answer if isinstance(result.answer, dict) else {}
    # So that what the person is shown is exactly what would run.
    setup, check, format = (printable(str(answer.get(key, ""))).strip() for key in _KEYS)
    if not check:
        raise CannotDo(f"The agent proposed no check. {result.detail}".strip())
    return Suggestion("the agent", setup, check, formats=(format,) if format else ())
