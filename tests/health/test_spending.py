import json
import shutil
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import Decoder

from health.prices import Tokens
from health.transcripts import files
from tests.health.rows import SAMPLES, assistant, night, person, says, write
from tests.spend import spend

ONE = Tokens(1000, 100)
ONE_COSTS = 0.0045


def test_a_message_counts_once_with_its_last_usage_also_across_resumed_files(tmp_path):
    early = assistant(id="a", usage={"input_tokens": 1000, "output_tokens": 1})
    write(tmp_path / "first.jsonl", early, assistant(id="a"))
    write(tmp_path / "resumed.jsonl", assistant(id="a", sessionId="s2"), assistant(id="b", sessionId="s2"))
    spent = spend([tmp_path, tmp_path / "first.jsonl", tmp_path / "absent"])
    assert (spent.tokens, spent.cost_usd) == (ONE + ONE, pytest.approx(2 * ONE_COSTS))


@pytest.mark.parametrize("order", [1, -1])
def test_a_cut_stream_is_completed_by_the_transcript_on_disk(tmp_path, order):
    stream = write(
        tmp_path / "stream.jsonl", assistant(id="a", usage={"input_tokens": 1000, "output_tokens": 1})
    )
    spent = spend([stream, write(tmp_path / "disk.jsonl", assistant(id="a"))][::order])
    assert (spent.tokens, spent.cost_usd) == (ONE, pytest.approx(ONE_COSTS))


@pytest.mark.parametrize("names", [["subagent.jsonl"], ["on-disk"], ["subagent.jsonl", "on-disk"]])
def test_every_record_of_one_run_gives_what_claude_code_charged(names):
    spent = spend(SAMPLES / name for name in names)
    assert (spent.tokens, spent.cost_usd) == (Tokens(600, 155), pytest.approx(0.0055))


def test_two_results_state_one_total():
    assert spend([SAMPLES / "subagent-background-two-results.jsonl"]).cost_usd == pytest.approx(0.004)


@pytest.mark.parametrize(
    ("guessed", "output", "cost"), [(False, 100, 7), (True, 100, None), (False, 99, None)]
)
def test_stated_dollars_are_used_only_if_known_and_for_the_same_tokens(tmp_path, guessed, output, cost):
    used = {"house": {"inputTokens": 1000, "outputTokens": output, "costUSD": 7}}
    state = {"type": "cost-state", "sessionId": "s1", "modelUsage": used, "hasUnknownModelCost": guessed}
    assert spend([write(tmp_path / "t.jsonl", assistant(model="house"), state)]).cost_usd == cost


def test_tiers_and_cache_lifetimes_apply_to_each_request(tmp_path):
    hour = {"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 100_000}}
    usages = [{"input_tokens": 150_000}, {"input_tokens": 150_000}, {"input_tokens": 300_000}, hour]
    path = write(tmp_path / "t.jsonl", [assistant(usage=usage) for usage in usages])
    assert spend([path]).cost_usd == pytest.approx(0.3 * 3 + 0.3 * 6 + 0.1 * 6)


def test_codex_counts_each_reply_once_and_keeps_cached_tokens_apart():
    assert spend([SAMPLES / "rollout-success.jsonl"]).tokens == Tokens(3600, 300, 0, 2400)
    assert spend([SAMPLES / "rollout-usage-limit.jsonl"]).tokens == Tokens(600, 50, 0, 400)


def test_a_codex_stream_names_no_model_and_adds_nothing_to_its_rollout(tmp_path):
    stream, rollout = SAMPLES / "exec-success.jsonl", SAMPLES / "rollout-success.jsonl"
    assert (spend([stream]).tokens, spend([stream]).cost_usd) == (Tokens(3600, 300, 0, 2400), None)
    thread = json.loads(rollout.read_text().splitlines()[0])["payload"]["id"]
    rest = [json.loads(line) for line in stream.read_text().splitlines()[1:]]
    same_run = write(tmp_path / "stream.jsonl", {"type": "thread.started", "thread_id": thread}, rest)
    assert spend([same_run, rollout]) == spend([rollout])


def test_a_codex_stream_that_was_cut_is_unknown_and_not_free():
    assert spend([SAMPLES / "exec-sigterm.jsonl"]).cost_usd is None


def test_an_old_rollout_follows_a_model_switch_and_a_fork_repeats_nothing(tmp_path):
    def count(so_far):
        info = {"last_token_usage": {"input_tokens": 1000}, "total_token_usage": {"input_tokens": so_far}}
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}

    def row(kind, **payload):
        return {"type": kind, "payload": payload}

    history = [
        row("turn_context", model="gpt-5"),
        count(1000),
        row("turn_context", model="gpt-5.5"),
        count(1000),
    ]
    write(tmp_path / "a.jsonl", row("session_meta", id="a"), row("event_msg", info=None), history)
    write(tmp_path / "b.jsonl", row("session_meta", id="b", forked_from_id="a"), history, count(2000))
    spent = spend([tmp_path])
    assert (spent.tokens, spent.cost_usd) == (Tokens(2000), pytest.approx(0.00125 + 0.005))


def test_odd_rows_and_a_torn_last_line_lose_nothing_else(tmp_path):
    rows = [assistant(), {"type": "new"}, [1], None, {"type": "assistant", "message": 3}, says("cut \ud83d")]
    lines = [json.dumps(row).encode() for row in rows] + [
        b"",
        b"\xff noise",
        json.dumps(says("x")).encode()[:-9],
    ]
    (tmp_path / "t.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    assert spend([tmp_path]).tokens == ONE + ONE


def test_counts_that_a_gateway_rewrote_as_text_or_floats_still_count(tmp_path):
    row = assistant(usage={"input_tokens": "1000", "output_tokens": 100.0})
    assert spend([write(tmp_path / "t.jsonl", row)]).tokens == ONE


def test_a_giant_line_is_counted_without_being_held(tmp_path):
    path = write(tmp_path / "t.jsonl", says("A" * 30_000_000), person("after"), assistant())
    spend([write(tmp_path / "load-prices.jsonl", assistant())])
    tracemalloc.start()
    try:
        assert spend([path]).tokens == ONE + ONE
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(st.text('a"\\\n', max_size=12))), st.integers(1, 9))
def test_a_long_line_reads_the_same_wherever_its_chunks_end(tmp_path_factory, values, chunk):
    path = write(tmp_path_factory.getbasetemp() / "chunks.jsonl", [{"v": value} for value in values])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_CHUNK", chunk + 1)
        assert [row["v"] for row in files.rows(path, Decoder(dict))] == values


def test_night_cost_groups_by_local_day_model_and_job(tmp_path):
    late = assistant(model="claude-haiku-4-5", timestamp="2026-06-01T23:30:00Z", sessionId="s2")
    write(tmp_path / ".night/attempts/2026-06-01/N-1/1/stream.jsonl", assistant())
    write(tmp_path / ".night/attempts/2026-06-01/N-1/2/deep/t.jsonl", assistant(sessionId="s3"))
    write(tmp_path / "mine.jsonl", late)

    def rows(by):
        report = json.loads(night("cost", tmp_path, "--by", by, "--json", TZ="CET-1").stdout)
        assert report["tokens"] == {"input": 3000, "output": 300, "cache_write": 0, "cache_read": 0}
        assert report["cost_usd"] == 0.0105
        return [(row[by], row["cost_usd"]) for row in report["rows"]]

    assert rows("day") == [("2026-06-01", 0.009), ("2026-06-02", 0.0015)]
    assert rows("job") == [("N-1", 0.009), ("s2", 0.0015)]


def test_night_cost_shows_an_unpriced_model_as_unknown_and_as_text(tmp_path):
    priced = assistant(usage={"input_tokens": 100_000})
    done = night(
        "cost", write(tmp_path / "t.jsonl", priced, assistant(model="house\x1b[2J")), "--by", "model"
    )
    assert done.stdout.splitlines()[-1].split() == ["Total", "101,000", "100", "0", "0", "unknown"]
    assert "house" in done.stderr
    assert "The rest comes to $0.30" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_kept_rates_give_the_same_cost_and_a_damaged_or_outdated_file_is_passed_over(tmp_path):
    path, kept = write(tmp_path / "t.jsonl", assistant()), tmp_path / "state/rates.json"

    def cost():
        return json.loads(night("cost", path, "--json", NIGHT_STATE=str(kept.parent)).stdout)["cost_usd"]

    assert cost() == cost() == pytest.approx(ONE_COSTS)
    [rates] = json.loads(kept.read_text()).values()
    free = {key: [[-1, [0] * 5]] for key in rates}
    for text in ('{"torn', json.dumps({"an earlier price list": free})):
        kept.write_text(text)
        assert cost() == pytest.approx(ONE_COSTS)


def test_night_cost_reads_a_large_history_ahead_to_the_same_total(tmp_path):
    shutil.copytree(SAMPLES / "on-disk", tmp_path / "on-disk")
    write(tmp_path / "large.jsonl", [says("A" * 500_000) for _ in range(50)])
    report = json.loads(night("cost", tmp_path, "--json").stdout)
    assert report["tokens"]["output"] == 5155
    assert report["cost_usd"] == pytest.approx(50 * ONE_COSTS + 0.0055)


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no transcript at"), ("notes.md", "not a transcript")]
)
def test_a_wrong_path_is_an_error_and_not_a_free_session(tmp_path, name, cause):
    (tmp_path / "notes.md").write_text("# Notes\n")
    done = night("cost", tmp_path / name)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
