"""The in-process agent (tests/agent.py) passes those tests of the real CLIs that need no process or guard."""

import pytest

from tests.ops.agents.test_conformance import (  # noqa: F401 (pytest collects them here too)
    test_a_job_rides_out_a_short_outage,
    test_a_limit_in_mid_job_then_a_resume_on_another_account,
    test_a_refused_key_is_auth_without_waiting_out_the_retries,
    test_a_run_with_no_tools_can_run_and_read_nothing,
    test_a_stop_while_the_cli_starts_is_heeded,
    test_a_structured_answer_with_no_tools,
    test_an_outage,
    test_no_login_is_auth_and_a_plan_never_falls_back_on_a_key,
    test_resuming_a_run_that_never_got_an_answer_keeps_its_prompt,
    test_success,
    test_the_cap_is_overshot_by_one_response_at_most,
    test_the_clock_ends_a_run,
    test_the_watch_hears_of_overage_and_stops_the_run,
)


@pytest.fixture
def agent():
    return "claude"
