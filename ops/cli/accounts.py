"""`night accounts`."""

import sys
from pathlib import Path
from typing import get_args

import click

from ops.cli._output import attended, json_option, print_json, print_table, say
from pm.book.charter import trusted_charter
from pm.book.schema import DEFAULT_AGENT, Account, AgentName
from pm.workspace import Workspace


@click.group("accounts", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """The logins that may pay for a night, with their headroom and state."""
    if context.invoked_subcommand:
        return None
    from ops.spending.overview import overview

    workspace = Workspace.find()
    accounts = overview(workspace, trusted_charter(workspace))
    if as_json:
        return print_json({"accounts": accounts})
    rows = [("account", "agent", "pays for", "headroom", "state")]
    for each in accounts:
        headroom = "unknown" if each.headroom is None else f"{each.headroom:.0f}%"
        rows.append((each.id, each.agent, _pays_for(each.pool, each.client), headroom, each.state))
    print_table(rows)
    for detail in filter(None, (each.detail for each in accounts)):
        say(f"\n{detail}")
    return None


@command.command()
@click.argument("name", metavar="ID")
@click.option("--agent", type=click.Choice(get_args(AgentName)), default=DEFAULT_AGENT, help="Its CLI.")
@click.option(
    "--config-dir", default="", metavar="DIR", help="Where its login is kept. Absent: a new folder."
)
@click.option("--token-file", type=click.Path(path_type=Path), help="A file with a long-lived token instead.")
@click.option("--pool", is_flag=True, help="It pays for any repository that has no client.")
@click.option("--client", default="", metavar="NAME", help="It pays for this client's repositories alone.")
@json_option
def add(
    name: str,
    agent: AgentName,
    config_dir: str,
    token_file: Path | None,
    pool: bool,
    client: str,
    as_json: bool,
) -> None:
    """List an account in the charter, and offer to log it in."""
    from ops.agents import AGENTS
    from ops.spending.enrol import enrol

    wanted = Account(
        id=name, agent=agent, config_dir=config_dir, token_file=token_file, pool=pool, client=client
    )
    *defaults, account = enrol(Workspace.find(), wanted)
    if as_json:
        return print_json({"accounts": [*defaults, account], "login": AGENTS[agent].login_command(account)})
    say(f"Added {account.id}, which pays for {_pays_for(pool, client)}.")
    if not pool and not client:
        say("To use it, give it `pool: yes` or a `client` in the charter.")
    for default in defaults:
        say(f"Your default login is now listed too, as {default.id}, so that it still pays for the pool.")
    if attended() and click.confirm("Log it in now?", default=not token_file):
        sys.exit(AGENTS[agent].login(account))
    return say(f"Log it in with: night accounts login {account.id}")


@command.command()
@click.argument("name", metavar="ID")
def login(name: str) -> None:
    """Run the CLI's own login for an account."""
    from ops.agents import AGENTS
    from ops.spending.enrol import account_named

    account = account_named(trusted_charter(Workspace.find()), name)
    exit_code = AGENTS[account.agent].login(account)
    if account.token_file and not exit_code:
        say(f"Save the token in {account.token_file}, alone.")
    sys.exit(exit_code)


def _pays_for(pool: bool, client: str | None) -> str:
    return f"client {client}" if client else "the pool" if pool else "nothing"
