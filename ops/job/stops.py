"""The named reasons for which a job ends before it is accepted."""

from pm.job import Outcome


class Stop(Exception):
    """Ends the job with this outcome."""

    def __init__(self, outcome: Outcome, reason: str | None, detail: str) -> None:
        super().__init__(detail)
        self.outcome: Outcome = outcome
        self.reason = reason
        self.detail = detail


class TurnedDown(Stop):
    """This attempt's work is not accepted. Another attempt, if one is left, is given `feedback`."""

    def __init__(self, reason: str, detail: str, evidence: str = "") -> None:
        super().__init__("failed", reason, detail)
        self.feedback = f"{detail}\n\n{evidence}".strip()


def interrupted(reason: str, detail: str = "") -> Stop:
    cause = {"signal": "The night was stopped.", "stop": "STOP was set.", "hours": "The night's hours ended."}
    # A refused login's detail ends in the command that mends it, which nothing may follow.
    outlook = "" if reason == "auth" else "It goes on in a later run."
    return Stop("interrupted", reason, f"{detail or cause.get(reason, '')} {outlook}".strip())
