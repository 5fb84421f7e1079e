from datetime import time

import pytest

from pm.book.charter import read_charter
from pm.book.schema import Account, Hours, Repo, Service
from pm.workspace import Workspace

FULL = """\
---
agent: claude
hours: 22:00-07:00            # absent: any hour
cost_cap_per_night_usd: $12
judge: off
planner: on
notify: [desktop, "tgram://token/1?to=a,b"]
repos:
  app:
    path: ~/code/app
    base: 1.10
    setup: `npm ci`
    check: grep -q "a #b" file  # why
    carry: [.env.test]
    env: {PORT: 080, DEBUG: off}
    services:
      db: {start: pg -p $PORT, env: {URL: "pg://localhost:$PORT"}}
accounts:
  - id: work
    client: Acme Ltd
  - {id: own, pool: yes, config_dir: ~/.claude-own}
---
Prefer small changes. <!-- not
this --> Never add a dependency.
"""


def errors(book):
    return [(problem.line, problem.message) for problem in book.problems if problem.severity == "error"]


@pytest.mark.parametrize("saved", [FULL, "\ufeff" + FULL.replace("\n", "\r\n"), "\n\n" + FULL])
def test_front_matter_is_read_as_it_was_typed(read, home, saved):
    book = read(saved)
    charter = book.charter
    assert book.problems == ()
    assert charter.hours == Hours(time(22), time(7))
    assert (charter.cost_cap_per_night_usd, charter.judge, charter.planner) == (12, False, "rules")
    assert charter.notify == ("desktop", "tgram://token/1?to=a,b")
    assert charter.repos == (
        Repo(
            name="app",
            path=home.resolve() / "code/app",
            base="1.10",
            setup="npm ci",
            check='grep -q "a #b" file',
            carry=(".env.test",),
            env={"PORT": "080", "DEBUG": "off"},
            services=(Service(name="db", start="pg -p $PORT", env={"URL": "pg://localhost:$PORT"}),),
        ),
    )
    assert charter.accounts == (
        Account(id="work", client="Acme Ltd"),
        Account(id="own", pool=True, config_dir="~/.claude-own"),
    )
    assert " ".join(charter.prose.split()) == "Prefer small changes. Never add a dependency."


@pytest.mark.parametrize(
    ("typed", "name", "value"),
    [
        *[
            (typed, "cost_cap_per_night_usd", 7)
            for typed in (
                "- cost_cap_per_night_usd: 7   # low",
                "* **Cost cap per night USD:** $7",
                "+ **cost-cap-per-night-usd**: 7 USD",
                "1. `cost_cap_per_night_usd`: `7.00`",
                "cost_cap_per_night_usd:7",
                "- Money\n  - cost_cap_per_night_usd: 7 (for now)",
                "- model: opus\n  - cost_cap_per_night_usd: 7",
                "- cost_cap_per_night_usd: 7\nProse right under it.",
                "- cost_cap_per_night_usd: 7 <!-- was 9 -->",
                "# Charter\n---\ncost_cap_per_night_usd: 7\n---\n",
                "---\n- cost_cap_per_night_usd: 7\n---\n- cost_cap_per_night_usd: $7",
            )
        ],
        ("- cost_cap_per_night_usd:   # blank", "cost_cap_per_night_usd", 15),
        ("- cost_cap_per_night_usd: 0", "cost_cap_per_night_usd", 0),
        ("```\n- cost_cap_per_night_usd: 99\n```\n<!--\n- paused: x\n-->", "cost_cap_per_night_usd", 15),
        ("- cost_cap_per_week_usd: 30", "cost_cap_rolling_7day_usd", 30),
        ("- plan_floor_percent: 35 %", "plan_floor_percent", 35),
        ("- timeout_minutes: 90 min", "timeout_minutes", 90),
        ("- hours: 10pm – 6:30am", "hours", Hours(time(22), time(6, 30))),
        ("- hours: 22:00 - 24:00", "hours", Hours(time(22), time(0))),
        ("---\nfresh_by: 9:00\n---", "fresh_by", time(9)),
        ("- Status: Paused until I am back", "paused", True),
        ("- paused: no\n\n**Status:** paused", "paused", True),
        ("---\nstatus: on hold\n---", "paused", True),
        ("**Status: paused**", "paused", True),
        ("## Status: PAUSED", "paused", True),
        ("-\xa0job\\_budget\\_usd：\xa02", "job_budget_usd", 2),
        ("- Plan: first\n- Read: README.md\n- Keep the budget small: always do so", "job_budget_usd", 5),
        ("- status: active", "paused", False),
        ("- paused: Yes — on holiday", "paused", True),
        ("- network: A.example.com, *.example.org", "network", ("a.example.com", "*.example.org")),
        ("- network:\n  - a.example.com\n  - b.example.com", "network", ("a.example.com", "b.example.com")),
        ("network:\n- a.example.com\n- b.example.com", "network", ("a.example.com", "b.example.com")),
        ('- deny_read: "~/My Notes", ~/x', "deny_read", ("~/My Notes", "~/x")),
        ("- notify: off", "notify", ()),
        ("- watch: agents, https://example.org/feed", "watch", ("agents", "https://example.org/feed")),
        ("- fallback_agent: none", "fallback_agent", None),
        ("- ping_url: https://example.com/a#b # mine", "ping_url", "https://example.com/a#b"),
        ("- accounts:\n  - id: a\n    agent: codex", "accounts", (Account(id="a", agent="codex"),)),
        ("- accounts:\n  - a:\n    - pool: yes", "accounts", (Account(id="a", pool=True),)),
    ],
)
def test_dials_as_people_type_them(read, typed, name, value):
    book = read(typed)
    assert (getattr(book.charter, name), book.problems) == (value, ())


@pytest.mark.parametrize(
    ("typed", "line", "says"),
    [
        *[
            (f"\n- job_budget_usd: {bad}", 2, "number")
            for bad in ("-1", "nan", "inf", "1e9", "1,500", "€5", "none")
        ],
        ("- plan_floor_percent: 120", 1, "0 to 100"),
        ("- plan_floor_percent: 0.2", 1, "0 to 100"),
        ("- parallel: 0", 1, "1 or more"),
        ("- attempts: 1.5", 1, "whole"),
        ("- billing: free", 1, "plan, api"),
        ("- hours: 10-7", 1, "22:00"),
        ("- hours: 22:00-22:00", 1, "starts when it ends"),
        ("- status: pasued", 1, "paused"),
        ("- network: https://example.com/x", 1, "no URL"),
        ("- network: *", 1, "bare"),
        ("- network: *.com", 1, "bare"),
        ("- deny_read: ~/a ~/b", 1, "commas"),
        ("---\nparallel: 1\n---\n- parallel: 2", 4, "line 2"),
        ("---\nparallel: 1\nparallel: 2\n---", 3, "line 2"),
        ("- cost_cap_per_nite_usd: 3", 1, "cost_cap_per_night_usd"),
        *[
            (stray, 1, "not read")
            for stray in ("job_budget_usd = 1", "| job_budget_usd | $1 |", "> - paused: yes")
        ],
        ("- Cost cap per night: five dollars at most", 1, "cost_cap_per_night_usd"),
        ("- Monthly cap: $50", 1, "monthly_cost_cap_usd"),
        ("---\ntimeout: 5\n---", 2, "timeout_minutes"),
        ("---\nlimits:\n  job_budget_usd: 1\n---", 3, "nested"),
        ("---\nrepos:\n  a:\n    path: a\n    job_budget_usd: 1\n---", 5, "Move"),
        ("---\nrepos:\n  a: {check: x}\n---", 3, "no `path`"),
        ("---\nrepos:\n  a: {path: a, base: HEAD}\n---", 3, "Name a branch"),
        ("---\nrepos:\n  a: {path: a, carry: [../x]}\n---", 3, "`..`"),
        ("---\nrepos:\n  a: ~nobody-at-all/x\n---", 3, "leads nowhere"),
        ("---\naccounts:\n  a: {pool: yes, client: b}\n---", 3, "both"),
        ("---\naccounts: [{id: a}, {id: A}]\n---", 2, "twice"),
        ("---\nparallel: 1\n", 1, "never ends"),
        ("---\nrepos:\n\ta: b\n---", 3, "tabs"),
        ("---\nparallel:1\n---", 2, "with the space"),
        ("<!-- old\n- job_budget_usd: 1", 1, "never closed"),
        ("<<<<<<< HEAD\n- parallel: 1\n", 1, "conflict"),
        ("ok\ncafé".encode("cp1252"), 2, "not UTF-8"),
        ("- paused: yes".encode("utf-16-le"), 1, "not UTF-8"),
    ],
)
def test_what_is_wrong_makes_the_charter_unreadable(read, typed, line, says):
    book = read(typed)
    assert book.unreadable
    assert errors(book)[0][0] == line
    assert says in errors(book)[0][1]
    assert book.problems[0].file == "pm/CHARTER.md"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    "typed",
    [
        f"---\n{BOMB}---",
        "---\na: &a [*a]\n---",
        f"---\na: {'[' * 5000}\n---",
        "x" * 2**21,
        "x\n" * 30_000,
        "- a_b: 1\n" * 1001,
        "- a: " + "b" * 30_000,
    ],
    ids=["aliases", "cycle", "nesting", "size", "lines", "dials", "line"],
)
def test_limits(read, typed):
    assert read(typed).unreadable


def test_unknown_dials_warn_and_sentences_are_prose(read):
    book = read(
        "- venture_hours_per_week: 4\n- judge_modle: x\n- Cost: keep it low, please\nModel: we use MVC here\n"
    )
    assert [(problem.line, problem.severity) for problem in book.problems] == [(1, "warning"), (2, "warning")]
    assert book.charter.prose == "- Cost: keep it low, please\nModel: we use MVC here"


def test_secrets_reach_neither_the_prose_nor_a_message(read):
    book = read(
        "- notify:\n  - tgram://SECRET1\n- ping_url: https://example.com/SECRET2\n- notfy: x://SECRET3\n"
        "- notify: SECRET4\n\nAlerts go to tgram://SECRET1 now.\n```\nping_url: https://SECRET5\n```\n"
    )
    assert "Alerts go to" in book.charter.prose
    assert "SECRET" not in book.charter.prose + str(book.problems)


@pytest.mark.parametrize(
    "typed",
    [
        "---\nrepos:\n  app: ../app\n---",
        "---\nrepos: [../app]\n---",
        "---\nrepos:\n- app: ../app\n---",
        "---\nrepos:\n- path: ../app\n---",
        "---\nrepos:\n- name: app\n  path: ../app\n---",
        "---\nrepos:\n- app:\n    path: ../app\n---",
        "---\nrepos:\n  path: ../app\n---",
        "- repos: ../app",
        "Repos:\n- app: ../app",
        "- repos:\n  - app: ../app",
        "- repos:\n  - app\n    - path: ../app",
        "- repos:\n    app:\n      path: ../app",
    ],
)
def test_ways_to_list_a_repository(read, typed):
    book = read(typed)
    assert (book.charter.repos, book.problems) == ((Repo(name="app", path=read.root.parent / "app"),), ())


def test_nested_repositories_join_those_listed(read):
    assert read().charter.repos == (Repo(name="night", path=read.root),)
    for folder in ("a/site", "b/site", "tool", "tool/inner", "node_modules/x", "listed"):
        (read.root / folder / ".git").mkdir(parents=True)
    names = [repo.name for repo in read("- repos:\n  - mine: listed").charter.repos]
    assert names == ["mine", "tool", "a-site", "b-site"]


def test_a_missing_charter_is_an_error(tmp_path):
    assert "night init" in read_charter(Workspace(tmp_path))[1][0].message
