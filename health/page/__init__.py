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


def page(verdict: Verdict) -> str:
    facts, style = verdict.facts, (_HERE / "report.css").read_text(encoding="utf-8")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "dollars": dollars,
        "duration": duration,
        "line": one_line,
        "plural": plural,
        "prose": _prose,
    }
    templates.globals |= {"words": words, "summary": summary, "verdict": verdict, "facts": facts}
    return templates.get_template("report.html").render(
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        anchors={case.job.key: f"job-{case.job.id}" for case in reversed(facts.cases)},
        diffs=diff.diffs(facts),
        timeline=charts.timeline(facts),
        spend=charts.spend(facts),
        graph=plan.graph(facts),
    )


def _prose(text: str, width: int = 600) -> Markup:
    """One line, in which what stands between backticks is shown as code."""
    pieces = one_line(text, width).split("`")
    if len(pieces) % 2 == 0:
        pieces = ["`".join(pieces)]
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(pieces))
