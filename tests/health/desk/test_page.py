"""REPORT.html in a real browser, and agents' text in every medium."""

import json
import re
import shlex
from html import unescape

import pytest
from markdown_it import MarkdownIt

from health.assessment import Judgement, Point
from health.findings import Finding
from pm.job import Checked
from pm.text import night_command
from tests.mornings import PATCH, chromium

HOSTILE = (
    '"\'></pre></title></svg></style><script>document.title="owned"</script><img src=x.png onerror=alert(1)> '
    "`<b id=owned>` [link](x.html) ![image](x.png) {{ 7*7 }} \x1b[2J\u202e " + "W" * 300
)

# The page allows no script, so it is measured from a frame that is as narrow as a phone.
FRAME = """<iframe src="night/REPORT.html" width="360" height="700"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  page.querySelectorAll("details").forEach(each => each.open = true);
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    foreign: page.querySelectorAll("script, img, link, iframe, #owned, [onerror], a:not([href^='#'])").length,
    requests: frames[0].performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    background: frames[0].getComputedStyle(page.body).backgroundColor,
    shown: page.body.innerText.split("<script>").length - 1,
  });
  const script = page.createElement("script");
  script.textContent = "parent.document.querySelector('pre').textContent = 'a script ran'";
  page.body.append(script);
};
</script>"""


def hostile_night(morning):
    title = HOSTILE.replace("\x1b", "").replace("\u202e", "")
    morning.order("N-1", f"Mend {title}")
    morning.order("N-2", needs="N-1")
    morning.run(remarks=[HOSTILE])
    point = Point(HOSTILE, "contradicted", HOSTILE, HOSTILE, "app.py")
    assessed = {
        "findings": [Finding("claim-contradicted", "warn", HOSTILE, HOSTILE)],
        "judgement": Judgement(extent="partly", why=HOSTILE, claims=[point]),
    }
    patch = f"{PATCH}+{HOSTILE}\n{PATCH.replace('app.py', '<img>.py')}"
    morning.job("N-1", did=HOSTILE, patch=patch, assessed=assessed, remarks=[HOSTILE])
    morning.job("N-2", "failed", reason="check", detail=HOSTILE, decided=Checked(False, "", tail=HOSTILE))
    return morning.night("health")


@pytest.mark.slow
def test_hostile_text_stays_text_in_a_browser_as_narrow_as_a_phone(morning, tmp_path):
    hostile_night(morning)
    (tmp_path / "frame.html").write_text(FRAME)
    seen = []
    for scheme in (1, 0):  # light, dark
        flags = (
            f"--blink-settings=preferredColorScheme={scheme}",
            "--allow-file-access-from-files",
            "--dump-dom",
        )
        dom = chromium(tmp_path / "profile", *flags, (tmp_path / "frame.html").as_uri()).stdout
        seen.append(json.loads(unescape(re.search("<pre>(.*?)</pre>", dom)[1])))
    for page in seen:
        assert page["title"].startswith("WARN: 2 things need you") and page["shown"] >= 10
        assert (page["foreign"], page["requests"], page["overflow"]) == (0, 0, 0)
    assert [page["background"] for page in seen] == ["rgb(246, 244, 239)", "rgb(18, 20, 28)"]


def test_hostile_text_stays_text_in_the_markdown_and_the_terminal(morning):
    printed = hostile_night(morning).stdout
    for text in (printed, morning.read(), morning.read("REPORT.html")):
        assert "owned" in text and "\x1b" not in text and "\u202e" not in text
    tags = set(re.findall(r"<(\w+)", MarkdownIt().render(morning.read())))
    assert tags == {"h1", "h2", "p", "ol", "ul", "li", "strong", "code"}


def test_a_command_is_safe_to_paste():
    assert shlex.split(night_command("drop", "-a; b")) == ["night", "drop", "--", "-a; b"]


def test_a_huge_diff_is_cut_around_what_the_judge_quoted(morning):
    lines = "".join(f"+line {n}\n" for n in range(20_000))
    patch = PATCH.replace("app.py", "big.lock") + lines + PATCH.replace("app.py", "small.py")
    judgement = Judgement(extent="whole", unasked=[Point("A line.", "unasked", "", "line 15000", "big.lock")])
    morning.job("N-1", patch=patch, assessed={"judgement": judgement})
    morning.health("ok")
    page = morning.read("REPORT.html")
    assert len(page) < 60_000 and '<div class="add quoted">line 15000</div>' in page
    assert "small.py" in page and "+20002" in page and "This is not all of it" in page


def test_a_diff_that_has_been_tidied_away(morning):
    (morning.root / f".night/{morning.job('N-1').uid}.patch").unlink()
    morning.health("ok")
    assert "Its diff is not saved here." in morning.read("REPORT.html")


def test_the_critical_path_is_of_what_is_left_or_else_as_it_ran(morning):
    def path():
        morning.health("ok")
        return " ".join(
            re.search(r"Critical path</b>(.*?)</p>", morning.read("REPORT.html"), re.S)[1].split()
        )

    morning.order("P-1", plan="PLAN.md")
    (morning.root / "PLAN.md").write_text(
        "- [ ] T1 A\n- [ ] T2 (needs: T1) Quick\n- [ ] T3 (needs: T1) Slow\n- [ ] T4 (needs: T2, T3) Last\n"
    )
    morning.job("P-1.T1")
    assert path() == "of what is left: P-1.T2 → P-1.T4."
    slow = morning.job("P-1.T3")
    slow.attempts[0].seconds = 900
    morning.logbook.save(slow)
    morning.job("P-1.T2")
    morning.job("P-1.T4")
    assert path() == ", as it ran: P-1.T1 → P-1.T3 → P-1.T4."


def test_a_long_plan_is_cut_and_a_cycle_is_not_drawn(morning):
    morning.order("P-1", plan="PLAN.md")
    (morning.root / "PLAN.md").write_text("".join(f"- [ ] Step {n}\n" for n in range(100)))
    morning.health("ok")
    assert "Not drawn: 40 more items" in morning.read("REPORT.html")
    morning.order("A-1", needs="A-2")
    morning.order("A-2", needs="A-1")
    morning.health("ok")
    assert "Critical path" not in morning.read("REPORT.html")


def test_open_hands_the_page_to_the_browser(morning, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)  # which answers that there is no browser
    done = morning.night("health", "--open")
    assert opened == [(morning.root / "REPORT.html").as_uri()] and "No browser was found" in done.stderr
