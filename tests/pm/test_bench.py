"""What a benchmark concludes from its runs."""

import pytest

from pm.bench.benchmark import Benchmark, BenchRun, BenchTask
from pm.bench.proposal import propose
from pm.bench.setups import Setup, usual_setups
from pm.bench.table import bootstrap, table, wilson
from pm.bench.verdict import Verdict, verdict
from pm.book.schema import Charter
from pm.errors import NightError
from pm.inbox.items import Edit, every
from pm.logbook import Logbook
from pm.workspace import Workspace

OPUS, SONNET, HAIKU = (Setup(model, "medium") for model in ("opus", "sonnet", "haiku"))
USD = {OPUS: 1, SONNET: 0.4, HAIKU: 0.1}


def run(task, setup, grade, usd):
    return BenchRun(task=str(task), setup=setup, grade=grade, cost_usd=usd, seconds=60, records="")


def benchmark(*passes, usd=USD, runs=3):
    """For each setup, dearest first, a digit for each task: how many of its runs passed."""
    setups = list(USD)[: len(passes)]
    return Benchmark(
        id="0",
        repo="app",
        agent="claude",
        check="true",
        budget_usd=2,
        setups=setups,
        tasks_wanted=len(passes[0]),
        runs_wanted=runs,
        tasks=[BenchTask(str(task), "", "", "") for task in range(len(passes[0]))],
        runs=[
            run(task, setup, "passed" if turn < int(digit) else "failed", usd[setup])
            for setup, digits in zip(setups, passes, strict=True)
            for task, digit in enumerate(digits)
            for turn in range(runs)
        ],
    )


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        (("33333333", "33333333", "30030100"), SONNET),
        (("33033233", "33033333", "30030100"), SONNET),
        (("3" * 40, "3" * 39 + "2"), SONNET),  # under three points
        (("33333333", "33333333", "33333333"), "alike"),
        (("33003333", "33003333", "33003333"), "alike"),  # failing together tells nothing
        (("00000000", "00000000"), "alike"),
        (("33333333", "33333332", "00000000"), "close"),
        (("32333233", "33233323", "00000000"), "close"),
        (("33333333", "30303030", "00000000"), "worse"),
        (("33", "33", "00"), "few-tasks"),
    ],
)
def test_it_picks_or_says_why_it_cannot_tell(passes, expected):
    found = verdict(benchmark(*passes), OPUS)
    assert (found.pick or found.doubt) == expected and bool(found.pick) != bool(found.doubt)


def test_a_clear_case_is_declined_for_anything_that_is_missing():
    clear = ("3333", "3333", "0000")
    assert verdict(benchmark(*clear), OPUS).pick == SONNET
    assert verdict(benchmark(*clear, runs=2), OPUS).doubt == "few-runs"
    assert verdict(benchmark(*clear), Setup("opus", "high")).doubt == "few-runs"
    assert verdict(benchmark(*clear), HAIKU).doubt == "none-cheaper"
    assert verdict(benchmark(*clear), SONNET).doubt == "worse"
    assert verdict(benchmark(*clear, usd=USD | {SONNET: 1}), OPUS).doubt == "worse"
    assert verdict(benchmark(*clear, usd=USD | {HAIKU: None}), OPUS).doubt == "unpriced"
    one_short = benchmark(*clear)
    one_short.runs[0].grade = "thrown-out"
    assert verdict(one_short, OPUS).doubt == "unfinished"
    assert list(one_short.missing()) == [(one_short.tasks[0], OPUS)]


@pytest.mark.parametrize(
    ("passes", "job_budget_usd", "expected"),
    [
        (("0000", "3330", "0000"), 5, "budget"),
        (("0000", "3330", "0000"), 2, SONNET),  # a job would have run out too
        (("3330", "3333", "0000"), 5, SONNET),  # more money could not have beaten it
    ],
)
def test_a_setup_is_not_beaten_by_a_budget_that_only_the_benchmark_has(passes, job_budget_usd, expected):
    short = benchmark(*passes)
    for each in short.runs:
        if (each.setup, each.grade) == (OPUS, "failed"):
            each.ran_out, each.cost_usd = True, 2.1
    found = verdict(short, OPUS, job_budget_usd)
    assert (found.pick or found.doubt) == expected
    assert found.pick or "12 runs of opus:medium ran out of the benchmark's $2.00" in found.why


def test_a_task_whose_answer_is_seen_again_and_again_is_left_out_for_all():
    leaking = benchmark("3333", "3333", "3000")
    leaking.runs += [run(0, HAIKU, "thrown-out", 0.1)] * 3
    assert [(row.tasks, row.passed, row.thrown_out) for row in table(leaking)] == [
        (3, 9, 0),
        (3, 9, 0),
        (3, 0, 3),
    ]


def test_intervals():
    eight_of_ten = wilson([1] * 8 + [0] * 2)
    assert (eight_of_ten.low, eight_of_ten.high) == pytest.approx((0.490, 0.943), abs=0.001)
    spread = bootstrap(list(range(100)))  # the mean's standard error is 2.89
    assert (spread.mean, spread.low, spread.high) == pytest.approx((49.5, 43.8, 55.2), abs=0.5)
    assert bootstrap([2]).low is None and bootstrap([]) is None and wilson([]) is None


def test_setups():
    def usual(model, effort, *ladder):
        return " ".join(map(str, usual_setups(Setup(model, effort), ladder, ("haiku", "sonnet", "opus"))))

    assert (
        usual("claude-opus-5-6", "high")
        == "claude-opus-5-6:high claude-opus-5-6:medium sonnet:high haiku:high"
    )
    assert usual("sonnet", "low", "claude-haiku-4-5", "sonnet") == "sonnet:low claude-haiku-4-5:low"
    assert usual("", "medium") == "default:medium default:low"
    written = (":low", "haiku", "anthropic.claude-v1:0", "anthropic.claude-v1:0:max")
    expected = ["opus:low", "haiku:medium", "anthropic.claude-v1:0:medium", "anthropic.claude-v1:0:max"]
    assert [str(OPUS.changed_to(each)) for each in written] == expected
    for wrong in ("", "opus:", "opus:hard", "opus high"):
        with pytest.raises(NightError):
            OPUS.changed_to(wrong)


def test_a_proposal_is_withdrawn_when_later_runs_no_longer_show_it(tmp_path):
    logbook, less = Logbook(Workspace(tmp_path)), Verdict("It won.", pick=Setup("opus", "low"))
    assert propose(logbook, Charter(), "app", OPUS, less, "2027-03-10").edits == (Edit("effort", "low"),)
    assert not propose(logbook, Charter(), "app", OPUS, Verdict("It is close.", "close"), "2027-03-11")
    assert [item.state for item in every(logbook)] == ["closed"]


def test_a_judge_whose_model_has_no_name_is_not_lowered_by_a_patch(tmp_path):
    pick, unnamed = Verdict("It won.", pick=SONNET), Setup("", "medium")
    item = propose(Logbook(Workspace(tmp_path)), Charter(), "app", unnamed, pick, "2027-03-10")
    assert not item.edits and "first set `judge_model`" in item.remedy
