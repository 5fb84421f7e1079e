"""`REPORT.html`: the verdict as one file that loads nothing and runs nothing.

Agents' text is escaped, and the page's policy allows only its own style sheet, so even a slip in the escaping
could fetch or run nothing. That policy also rules out `style` attributes: whatever has a size is SVG.
"""

import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from health import summary
from health.desk import words
from health.desk.verdict import Verdict
from health.page import charts, diff, plan
from pm.text import dollars, duration, one_line, plural, printable

_HERE = Path(__file__).parent
STYLE = _HERE / "report.css"


def page(verdict: Verdict) -> str:
    style = STYLE.read_text(encoding="utf-8")
    report = templates().get_template("report.html")
    return report.render(
        context(verdict),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        diffs=diff.diffs(verdict.facts),
        served=None,
    )


def context(verdict: Verdict) -> dict[str, object]:
    """What `verdict.html` and the figures show."""
    facts = verdict.facts
    return {
        "verdict": verdict,
        "facts": facts,
        "workspace": facts.workspace,
        "anchors": {case.job.key: case.job.id for case in reversed(facts.cases)},
        "timeline": charts.timeline(facts),
        "spend": charts.spend(facts),
        "graph": plan.graph(facts),
    }


def templates(*more: Path) -> jinja2.Environment:
    """The report's, and those in the folders `more`."""
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_HERE, *more]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    found.filters |= {
        "dollars": dollars,
        "duration": duration,
        "line": one_line,
        "plural": plural,
        "prose": _prose,
    }
    found.globals |= {"words": words, "summary": summary}
    return found


def _prose(text: str, width: int = 600) -> Markup:
    """One line, in which what stands between backticks is shown as code."""
    pieces = one_line(text, width).split("`")
    if len(pieces) % 2 == 0:
        pieces = ["`".join(pieces)]
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(pieces))
