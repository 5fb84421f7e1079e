"""The files that a new workspace starts with, and the book's reference page, filled in from the schema.

`python -m pm.templates > docs/book.md` writes the page.
"""

from importlib.resources import files
from typing import Literal, get_args, get_origin

from jinja2 import Environment, StrictUndefined

from pm.book import front_matter, repos, source
from pm.book.add_order import USUAL
from pm.book.dials import Spec, specs
from pm.book.schema import (
    Account,
    Cadence,
    Charter,
    ForgeDials,
    LinearDials,
    Loop,
    McpServer,
    Order,
    Repo,
    Service,
)


def render(name: str) -> str:
    markdown = Environment(undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True)
    markdown.filters.update(default_of=_default, choices=_choices)
    return markdown.from_string(files(__name__).joinpath(name).read_text(encoding="utf-8")).render(
        {
            record.__name__.lower(): specs(record)
            for record in (Charter, Repo, Service, McpServer, Account, Order)
        },
        loop_fields=specs(Loop),  # jinja keeps the name `loop` for itself
        forge=specs(ForgeDials),
        linear=specs(LinearDials),
        usual=USUAL,
        file_mib=source.MAX_BYTES // 2**20,
        lines=source.MAX_LINES,
        depth=source.MAX_DEPTH,
        front_matter_kib=front_matter.MAX_CHARACTERS // 2**10,
        nodes=front_matter.MAX_NODES,
        repo_depth=repos.DEPTH,
    )


def _default(spec: Spec) -> str:
    """As a person would write it; empty where there is none."""
    match spec.default:
        case bool(switch):
            return "on" if switch else "off"
        case int(number) | float(number):
            return f"{number:g}"
        case str(text):
            return text
        case tuple(items):
            return ", ".join(items)
        case Cadence():
            return "nightly"
    return ""


def _choices(spec: Spec) -> str:
    choices = get_args(spec.type) if get_origin(spec.type) is Literal else ()
    return f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
