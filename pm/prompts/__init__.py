"""Prompts are the markdown files in this folder. What is filled in stays as it is written."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pm.text import code, dollars, fenced

if TYPE_CHECKING:
    import jinja2


def render(name: str, **values: object) -> str:
    text = _environment().get_template(f"{name}.md").render(values)
    return re.sub(r"\n{3,}(?=#)", "\n\n", text).strip() + "\n"


@cache  # it keeps the compiled templates
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"code": code, "dollars": dollars, "fenced": fenced}
    return environment
