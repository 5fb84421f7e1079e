from datetime import UTC, date, datetime

import pytest
from genai_prices import Usage, calc_price

from health.prices import Tokens, price, tier


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-opus-4-6", "gpt-5.5", "gpt-5-codex"])
@pytest.mark.parametrize("cache_read", [0, 196_000, 196_001, 400_000])
@pytest.mark.parametrize("month", [2, 9])
def test_agrees_with_genai_prices_on_either_side_of_tiers_and_price_changes(model, cache_read, month):
    tokens, day = Tokens(1000, 500, 3000, cache_read), date(2026, month, 1)
    usage = Usage(
        input_tokens=tokens.prompt,
        output_tokens=500,
        cache_write_tokens=3000,
        cache_write_1h_tokens=2000,
        cache_read_tokens=cache_read,
    )
    listed = calc_price(usage, model, genai_request_timestamp=datetime(2026, month, 1, tzinfo=UTC))
    expected = pytest.approx(float(listed.total_price))
    assert price(model, tokens, hour_writes=2000, day=day) == expected
    assert price(model, tokens, hour_writes=2000, day=day, prompt=tier(model, tokens.prompt, day)) == expected


def test_a_sum_of_short_requests_is_not_a_long_one():
    assert price("claude-sonnet-4-5", Tokens(1_000_000), prompt=0) == 3
    assert price("claude-sonnet-4-5", Tokens(1_000_000)) == 6


def test_an_unknown_model_has_no_price_unless_one_is_given():
    assert price("house-model", Tokens(1)) is None
    assert price("house-model", Tokens(500_000, 1_000_000, 0, 500_000), (2, 10)) == 12


@pytest.mark.parametrize("model", ["claude-sonnet-5[1m]", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"])
def test_other_spellings_are_priced(model):
    assert price(model, Tokens(1000)) > 0
