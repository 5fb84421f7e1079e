"""A site: one job's copy with the fence around it, ready for commands and for an agent."""

from collections.abc import Mapping
from dataclasses import dataclass

from fence.policy import Policy


@dataclass(frozen=True)
class Site:
    policy: Policy
    env: Mapping[str, str]  # all that a command in the copy sees; never an agent's login
