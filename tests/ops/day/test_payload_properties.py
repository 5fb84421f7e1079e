"""Whatever Claude Code sends, a hook answers within its rules and spoils nothing for the next event."""

import json
import uuid

from hypothesis import given
from hypothesis import strategies as st

from ops.day import hook, statusline
from tests.generated import ODD_VALUES, damaged, examples, soup
from tests.hooks import SAMPLES, SPECIFICATION, Talk, day_log, sample

EVENTS = sorted(file.stem for file in SAMPLES.glob("[A-Z]*.json"))
PIECES = [
    "status?",
    "Also ",
    "New task",
    "\n- ",
    "```",
    "<task-notification>",
    "/clear",
    "\0",
    "\ud800",
    "word " * 30,
]
SHELL = [
    "rm ",
    "cp ",
    "mv ",
    "-t ",
    "git ",
    "reset --hard ",
    "stash ",
    "grep -r ",
    "cd ",
    "> ",
    "a ",
    "~",
    "*",
    "'",
    ";",
]


def anew(talk):
    talk.id = str(uuid.uuid4())


def test_a_damaged_event_allows_nothing_and_the_next_ones_work(world):
    talk = Talk(world)

    @examples(50)
    @given(st.sampled_from(EVENTS), st.data())
    def holds(name, data):
        anew(talk)
        sent = data.draw(damaged(talk.event(name), spare=("hook_event_name",)))
        with talk._its_variables():
            said = json.loads(hook.dispatch(json.dumps(sent).encode()) or "{}")
        assert set(said) <= {"hookSpecificOutput", "systemMessage"} and "allow" not in json.dumps(said)
        talk.says(SPECIFICATION)  # these insist that no part fails
        assert "reset-hard" in talk.tries("git reset --hard").refusal
        talk.send("PreCompact.auto")
        talk.send("Stop")
        assert talk.record.state == "idle" and talk.record.request

    holds()


def test_no_prompt_and_no_command_makes_a_part_fail(world):
    talk, other = Talk(world), Talk(world)
    other.start()
    other.writes("a")

    @examples(50)
    @given(soup(*PIECES, most=8), soup(*SHELL, "\0", "\ud800", most=8))
    def holds(prompt, command):
        talk.says(prompt)
        talk.tries(command)
        talk.send("PostToolUse", tool_input={"command": command})
        talk.send("PreCompact.auto")
        assert not day_log()

    holds()


def test_new_fields_and_their_order_change_no_answer(world):
    talk = Talk(world)

    @examples(20)
    @given(st.sampled_from(["ls", "git reset --hard", "pytest | tail"]), ODD_VALUES, st.randoms())
    def holds(command, value, chance):
        plain = talk.event("PreToolUse", tool_input={"command": command})
        fields = [*plain.items(), ("added_next_year", value)]
        chance.shuffle(fields)
        with talk._its_variables():
            changed = hook.dispatch(json.dumps(dict(fields), indent=1).encode("utf-8-sig"))
            assert changed == hook.dispatch(json.dumps(plain).encode())

    holds()


@examples(100)
@given(damaged(sample("statusLine")), st.integers(1, 200))
def test_the_status_line_is_one_line_that_fits(payload, columns):
    shown = statusline.line(statusline.facts(json.dumps(payload).encode()), columns)
    assert shown.isprintable() and 0 < len(shown) <= max(columns, len("night"))
