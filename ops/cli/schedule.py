import click

from ops import schedule
from ops.cli._output import attended, json_option, print_json, say, show, warn
from ops.schedule import System, launchd, proof
from pm.errors import CannotDo
from pm.workspace import Workspace, locate


@click.command()
@click.argument("action", type=click.Choice(["on", "off", "status"]), default="status")
@click.option("--system", type=click.Choice(list(schedule.SYSTEMS)), help="Default: this machine's.")
@click.option("--print", "only_print", is_flag=True, help="Show the scheduler's files, and load nothing.")
@click.option("--all", "everywhere", is_flag=True, help="With `off`: for every workspace.")
@click.option(
    "--serve/--no-serve", default=None, help="With `on`: keep `night serve` running. Default: as it was."
)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="With --serve: its port.")
@click.option("--terminals", is_flag=True, help="With --serve: the day's conversations too.")
@json_option
def command(
    action: str,
    system: System | None,
    only_print: bool,
    everywhere: bool,
    serve: bool | None,
    port: int | None,
    terminals: bool,
    as_json: bool,
) -> None:
    """Let nights start by themselves, with an alarm when one does not."""
    if everywhere and action != "off":
        raise click.UsageError("--all goes with `off`.")
    if ((port or terminals) and not serve) or (serve is not None and action != "on" and not only_print):
        raise click.UsageError("--port and --terminals go with --serve, and that goes with `on`.")
    flags = [*(["--port", str(port)] if port else []), *(["--terminals"] if terminals else [])]
    serving = schedule.serving(Workspace(locate())) if serve is None else flags if serve else None
    if only_print:
        files = schedule.files(Workspace.find(), system or schedule.detect(), serving).items()
        listing = "\n".join(f"# {path}\n{text}" for path, text in files).rstrip()
        show(as_json, {"files": [{"path": path, "text": text} for path, text in files]}, listing)
    elif action == "off":
        workspaces = schedule.scheduled() if everywhere else [Workspace(locate())]
        roots = [workspace.root for workspace in workspaces if schedule.turn_off(workspace)]
        said = "\n".join(f"The schedule is off for {root}." for root in roots)
        show(as_json, {"turned_off": roots}, said or "No schedule was on.")
    elif action == "on":
        _on(Workspace.find(), system or schedule.detect(), serving, as_json)
    else:
        _print_status(schedule.status(Workspace.find()), as_json)


def _on(workspace: Workspace, system: System, serving: list[str] | None, as_json: bool) -> None:
    charter = proof.charter_for_this_machine(workspace)
    for plist in launchd.agents_of_loops() if system == "launchd" else ():
        warn(f"{plist.stem} is an agent of Loops, and would work the same orders.")
        if attended() and click.confirm("Unload it?", default=True, err=True):
            launchd.retire(plist)
        else:
            warn(f"Left as it is. To unload it: launchctl unload -w '{plist}'")
    if names := proof.left_behind(workspace, charter):
        warn(f"Not recorded, as possibly secret: {', '.join(names)}. Set them in {workspace.private}/env.")
    warn(f"Loading the jobs into {system}, and testing the repositories and the login from there.")
    fault = proof.turn_on_and_prove(workspace, system, serving)
    _print_status(schedule.status(workspace), as_json)
    if fault:
        raise CannotDo(
            f"The schedule is on, but the test of its repositories and login failed.\n{fault}",
            "When that is mended, `night schedule on` tests it again.",
        )
    warn("The login works from inside the scheduler.")


def _print_status(status: schedule.ScheduleStatus, as_json: bool) -> None:
    if as_json:
        print_json(status)
    elif not status.system:
        say("The schedule is off. `night schedule on` lets nights start by themselves.")
    else:
        say(f"The schedule is on, in {status.system}.")
        for job, last in (("poller", status.last_poll), ("watchdog", status.last_watch)):
            say(f"  The {job} last ran at {last:%F %R}." if last else f"  The {job} has not run yet.")
        if status.serves:
            say("  It keeps the page served. `night serve` prints the address.")
        for problem in status.problems:
            say(f"  {problem}")
