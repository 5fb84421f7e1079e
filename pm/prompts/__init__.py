"""Prompts are the markdown files in this folder. What is filled in stays as it is written."""

import re
from pathlib import Path

from pm.text import code, dollars, fenced


def render(name: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"code": code, "dollars": dollars, "fenced": fenced}
    text = environment.get_template(f"{name}.md").render(values)
    return re.sub(r"\n{3,}(?=#)", "\n\n", text).strip() + "\n"
