"""Any output is survived, harmless noise changes no result, and a damaged one hides no failure."""

import re
from xml.sax.saxutils import quoteattr

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from health.results.reading import read_results, without_passes
from health.results.record import Results
from pm.text import without_colours
from tests.generated import examples, soup
from tests.health.results.test_results import CAPTURES, printed

OUTPUTS = {file.stem: printed(file.stem) for file in sorted(CAPTURES.glob("*.txt"))}
LINES = sorted({line for output in OUTPUTS.values() for line in output.split("\n")})
REPORT = (CAPTURES / "junit.xml").read_bytes()
captures = st.sampled_from(sorted(OUTPUTS))
chatter = st.lists(st.sampled_from(["> app@1.0.0 test", "Resolved 12 packages in 3ms", "café ✨", ""]))


@st.composite
def spliced(draw):
    """A capture with some lines lost, changed, or taken from another runner."""
    lines = OUTPUTS[draw(captures)].split("\n")
    for _ in range(draw(st.integers(1, 5))):
        at = draw(st.integers(0, len(lines)))
        new = draw(st.lists(st.sampled_from(LINES) | st.text(max_size=5), max_size=2))
        lines[at : at + draw(st.integers(0, 3))] = new
    return re.sub(r"\d+", draw(st.sampled_from([r"\g<0>", "0", "٣", "9" * 30])), "\n".join(lines))


@examples(150)
@given(spliced())
def test_any_output_gives_results_that_can_be_stored_or_none(output):
    if results := read_results(output):
        assert msgspec.json.decode(msgspec.json.encode(results), type=Results) == results
        assert results.ran >= 0 and set(results.failed_tests) <= {
            n.partition("\t")[0] for n in results.failed
        }


@examples(80)
@given(
    captures, chatter, chatter, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["{}", "\x1b[31m{}\x1b[0m"])
)
def test_colours_line_ends_and_chatter_change_nothing(capture, before, after, ending, colour):
    lines = [*before, *OUTPUTS[capture].split("\n"), *after]
    noisy = ending.join(map(colour.format, lines))
    assert read_results(without_colours(noisy)) == read_results(OUTPUTS[capture])


def test_a_failure_whose_line_is_lost_leaves_a_gap():
    """Else the tests that are still named would be all that has to be excused."""
    for capture, output in OUTPUTS.items():
        whole, lines = read_results(output), output.split("\n")
        counts_its_failures = not capture.startswith(("go", "pytest-qq"))
        for at in range(len(lines) if whole and counts_its_failures else 0):
            if left := read_results("\n".join(lines[:at] + lines[at + 1 :])):
                assert left.gap or left.stray or len(left.failed) >= len(whole.failed), (capture, lines[at])


@examples(30)
@given(captures)
def test_leaving_out_the_passes_keeps_every_failure(capture):
    whole, short = read_results(OUTPUTS[capture]), read_results(without_passes(OUTPUTS[capture]))
    assert (whole and whole.failed) == (short and short.failed)


ENDS = {"": "passed", "<failure/>": "failed", '<error message="x">y</error>': "failed", "<skipped/>": None}
names = st.text("ab é検<&\"'[]", min_size=1, max_size=6)


@examples(60)
@given(
    st.lists(st.tuples(names, st.sampled_from(sorted(ENDS))), max_size=5),
    st.sampled_from(
        [
            "<testsuite>{}</testsuite>",
            "<testsuites>\n<testsuite>{}</testsuite><testsuite/></testsuites>",
            "<testsuites><testsuite><testsuite>{}</testsuite></testsuite></testsuites>",
            "<testsuites>{}</testsuites>",  # as Node writes tests that are in no group
        ]
    ),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_a_junit_report_gives_back_its_cases(cases, around, encoding):
    written = "\r\n".join(f"<testcase name={quoteattr(name)}>{end}</testcase>" for name, end in cases)
    report = f'<?xml version="1.0" encoding="{encoding}"?>{around.format(written)}'.encode(encoding)
    results = read_results("", [report])
    for kind in ("passed", "failed"):
        assert getattr(results, kind) == [name for name, end in cases if ENDS[end] == kind]
    assert not results.gap


@examples(60)
@given(
    st.integers(0, len(REPORT)), st.integers(0, 40), soup("<", ">", "</testcase>", "&", '"', "<a>", most=3)
)
def test_a_damaged_junit_report_is_read_or_leaves_a_gap(at, lost, put):
    results = read_results("", [REPORT[:at] + put.encode() + REPORT[at + lost :]])
    assert results.gap or results.failed
