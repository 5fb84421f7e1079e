"""The agent CLIs that a night can drive. Each is a plain module that keeps `protocol.Agent`.

To add one:

1. Write a package here with the members of `Agent`. Its `CLI` declares the program, oldest version, default
   model, login variables and probe calls, so no caller asks which agent it has. Add its name to `AgentName`
   and to `AGENTS`, and where it keeps logins to `fence/stores.py`.
2. Render `fence.policy.Policy` as that CLI's sandbox settings in `fence/NAME.py`. Whatever the sandbox cannot
   express, return as a reason from `cannot`.
3. Subclass `watching.Observer` to read the CLI's events. `run_watched` then gives you the wall clock, the
   idle timeout, the watch and a CLI that dies with the runner.
4. Save what `recover` needs before the CLI starts. Report a cost of 0 only when no request can have been
   made, and `None` when you do not know.
5. Teach `health/transcripts/` its transcript, and `ops/rehearsal/` its model's API if that is a new one.
6. Pass `tests/ops/agents/test_conformance.py`, which runs on every entry of `AGENTS`.
"""

from ops.agents import claude, codex
from ops.agents.protocol import Agent
from pm.book.schema import AgentName

AGENTS: dict[AgentName, Agent] = {"claude": claude, "codex": codex}
CLIS = [agent.CLI for agent in AGENTS.values()]
