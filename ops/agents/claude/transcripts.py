"""A conversation's files: lent to the CLI's config directory for a run, then taken back and costed."""

import contextlib
import glob
import shutil
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from health.prices import Tokens, price
from health.transcripts.usage import Response, read_usage
from ops.agents.protocol import Result
from ops.agents.run_folder import RunFolder, Tail


class Launch(Struct, frozen=True, tag="claude"):
    session: str
    config_dir: str
    key_may_pay: bool
    carried_usd: float = 0  # the CLI's totals go on from this on a resume
    carried_responses: frozenset[str] = frozenset()


def continuing(earlier: RunFolder, fresh: Launch) -> Launch:
    """`fresh` as a launch that goes on with the earlier run's conversation."""
    main = next(earlier.transcript.glob("*.jsonl"))
    return replace(
        fresh, session=main.stem, carried_usd=_stated_total(main), carried_responses=response_ids(earlier)
    )


def lend(earlier: RunFolder, launch: Launch) -> Path:
    """Put the conversation so far where the CLI will go on with it, under whichever account this is."""
    folder = Path(launch.config_dir) / "projects" / f"night-{launch.session}"
    shutil.copytree(earlier.transcript, folder, dirs_exist_ok=True)
    return folder / f"{launch.session}.jsonl"


def collect(records: RunFolder, launch: Launch) -> None:
    """Move the session out of the person's config directory, where it would crowd their own."""
    config = Path(launch.config_dir)
    # On Python 3.11, `Path.glob` raises if another job removes its folder meanwhile.
    for found in map(config.joinpath, glob.glob(f"projects/*/{launch.session}*", root_dir=config)):  # noqa: PTH207
        records.transcript.mkdir(exist_ok=True)
        if found.is_dir():
            shutil.copytree(found, records.transcript / found.name, dirs_exist_ok=True)
            shutil.rmtree(found)
        else:
            shutil.move(found, records.transcript / found.name)
        with contextlib.suppress(OSError):  # unless other sessions are in it
            found.parent.rmdir()
    for leftover in config.glob(f"*/{launch.session}"):
        shutil.rmtree(leftover, ignore_errors=True)


def _stated_total(transcript: Path) -> float:
    """The CLI's running total, which it writes down as it exits unless it is killed outright."""
    totals = [row["totalCostUSD"] for row in Tail(transcript) if row.get("type") == "cost-state"]
    return float(totals[-1]) if totals else 0


def response_ids(records: RunFolder) -> frozenset[str]:
    return frozenset(response.id for agent in _by_agent(records) for response in agent)


def with_cost(
    result: Result, records: RunFolder, launch: Launch, reported: float | None, *, may_have_asked: bool
) -> Result:
    """With what this run added: by the CLI's own total if it left one, else by pricing its responses."""
    agents = [[r for r in agent if r.id not in launch.carried_responses] for agent in _by_agent(records)]
    # The stream can be a response ahead of a transcript that was cut short, but it undercounts output.
    streamed = read_usage(records.stream).requests if records.stream.exists() else []
    responses = {r.id: r for agent in (streamed, *agents) for r in agent}
    stated = _stated_total(records.transcript / f"{launch.session}.jsonl")
    total = stated if reported is None and stated > launch.carried_usd else reported
    usd: float | None
    if total is not None:
        usd = round(max(total - launch.carried_usd, 0), 9)
    else:
        prices = [price(r.model, r.tokens, hour_writes=r.hour_writes) for r in responses.values()]
        unknown = None in prices or (may_have_asked and not responses)
        usd = None if unknown else sum(filter(None, prices))

    # By its share of the tokens, since the CLI knows its newest models before the price list does.
    whole = sum(response.tokens.weight for response in responses.values()) or 1
    last = (usd or 0) * sum(responses[agent[-1].id].tokens.weight for agent in agents if agent) / whole
    tokens: dict[str, Tokens] = {}
    for response in responses.values():
        tokens[response.model] = tokens.get(response.model, Tokens()) + response.tokens
    return replace(
        result,
        cost_usd=usd,
        estimated=total is None and bool(usd),
        last_response_usd=round(last, 9),
        models=tuple(tokens),
        tokens=tokens,
    )


def _by_agent(records: RunFolder) -> list[list[Response]]:
    return [read_usage(file).requests for file in sorted(records.transcript.rglob("*.jsonl"))]
