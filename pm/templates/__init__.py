"""The files that a new workspace starts with, and the book's reference page, filled in from the schema.

`python -m pm.templates > docs/book.md` writes the page.
"""

from importlib.resources import files
from typing import Literal, get_args, get_origin

from jinja2 import Environment, StrictUndefined

from pm.book import front_matter, repos, schema, source
from pm.book.add_order import USUAL
from pm.book.dials import Spec, specs


def render(name: str) -> str:
    markdown = Environment(undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True)
    markdown.filters.update(default_of=_default, choices=_choices)
    return markdown.from_string(files(__name__).joinpath(name).read_text(encoding="utf-8")).render(
        charter=specs(schema.Charter),
        repo=specs(schema.Repo),
        service=specs(schema.Service),
        mcpserver=specs(schema.McpServer),
        account=specs(schema.Account),
        order=specs(schema.Order),
        loop_fields=specs(schema.Loop),  # jinja keeps the name `loop` for itself
        forge=specs(schema.ForgeDials),
        linear=specs(schema.LinearDials),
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
        case schema.Cadence():
            return "nightly"
    return ""


def _choices(spec: Spec) -> str:
    choices = get_args(spec.type) if get_origin(spec.type) is Literal else ()
    return f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
