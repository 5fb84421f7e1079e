"""Questions that nights have left for the person. pm/DECISIONS.md has the last word on each answer."""

from pm.decisions.page import Decision, read_page
from pm.workspace import Workspace

__all__ = ["Decision", "open_decisions"]


def open_decisions(workspace: Workspace) -> list[Decision]:
    """Those that are neither answered nor set aside. A badly edited file never raises."""
    return [decision for decision in read_page(workspace).decisions if decision.status == "open"]
