"""A job's record, its states and the reasons for them. Only the methods of `Job` change its state.

    queued → skipped
           → running → done | unchecked        accepted; with a diff, its landing is `pending`
                     → failed | blocked        until an edit, an answer or `night retry`
                     → interrupted             it goes on in a new record

    pending → merged → undone                  the base had it, and no longer has
            → dropped                          by the person
            → lost                             git no longer has its commit or its branch
            → revised                          a revision took its place, as it may of refused work too

What each state waits for is in `pm/waiting.py`.
"""

import re
from collections.abc import Sequence
from enum import Flag, StrEnum, auto
from posixpath import normpath
from typing import Literal, Self

from msgspec import Struct

from pm.book.schema import AgentName
from pm.closing import Closing, commit_in, read_closing
from pm.records import Record
from pm.text import gist

Outcome = Literal["queued", "running", "done", "unchecked", "failed", "blocked", "skipped", "interrupted"]
Landing = Literal["pending", "merged", "dropped", "undone", "lost", "revised"]

ACCEPTED = ("done", "unchecked")
ENDED = (*ACCEPTED, "failed", "blocked")
UNFINISHED = ("running", "interrupted")
STARTED = (*ENDED, *UNFINISHED)
UNMERGED = ("pending", "undone", "lost")
UNDONE_OR_LOST = ("undone", "lost")
OFF_THE_BRANCH = ("dropped", *UNDONE_OR_LOST)


class Trait(Flag):
    NONE = 0
    NEEDS_MENDING = auto()  # the order is skipped until a person mends something
    FAILS_THE_NIGHT = auto()  # although the job itself has not failed
    SAME_TONIGHT = auto()  # another run on the same date would end the same way
    HAD_ITS_TURN = auto()  # it got a slot, and found that it could not start
    PASSED_OVER = auto()  # other work got its slot
    NO_NEWS = auto()  # a night's report leaves the skip out
    AT_REST = auto()  # a loop has this reason night after night
    CUT_SHORT = auto()  # the night was killed under it
    ONLY_IN_COPY = auto()  # its work may be on no branch
    OPINION = auto()  # the refused work may well be right


class Reason(StrEnum):
    """Why a job is skipped, failed or interrupted. The values are stored, and scripts read them."""

    traits: Trait

    def __new__(cls, value: str, traits: Trait = Trait.NONE) -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.traits = value, traits
        return reason

    # Failed
    CHECK = "check"
    REVIEW = "review", Trait.OPINION
    NO_CHANGE = "no-change"  # or accepted, where there was nothing to change
    NO_REPORT = "no-report", Trait.OPINION
    TIMEOUT = "timeout"
    SETUP = "setup", Trait.FAILS_THE_NIGHT  # even where it only interrupts the job
    CONFLICT = "conflict"
    FROZEN = "frozen", Trait.OPINION
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    GIT = "git"
    SECRET = "secret"
    SIZE = "size"
    TOO_MANY_LINES = "too-many-lines", Trait.OPINION
    FEWER_TESTS = "fewer-tests", Trait.OPINION
    # Why an attempt went back. No job ends for it
    DOUBTED = "doubted"
    # Failed or skipped
    AGENT = "agent", Trait.NEEDS_MENDING
    BUDGET = "budget", Trait.SAME_TONIGHT
    # Interrupted
    SIGNAL = "signal", Trait.CUT_SHORT
    CRASH = "crash", Trait.CUT_SHORT | Trait.ONLY_IN_COPY
    ERROR = "error", Trait.FAILS_THE_NIGHT | Trait.SAME_TONIGHT | Trait.ONLY_IN_COPY
    STOP = "stop"
    HOURS = "hours"
    SLEEP = "sleep"
    KILLED = "killed", Trait.FAILS_THE_NIGHT  # its agent alone
    WORKER_LOST = "worker-lost", Trait.FAILS_THE_NIGHT
    ABORTED = "It was interrupted."  # the agent's CLI, by somebody other than the runner
    # Interrupted, since its account was held
    FENCE = "fence"
    INSTALL = "install"
    AUTH = "auth"
    OUTAGE = "outage"
    CANARY = "canary"
    OVERAGE = "overage"
    LIMIT = "limit"
    QUOTA = "quota"
    # Skipped
    BOOK = "book", Trait.NEEDS_MENDING
    REPO = "repo", Trait.NEEDS_MENDING | Trait.FAILS_THE_NIGHT
    ACCOUNT = "account", Trait.NEEDS_MENDING
    UNMERGED = "unmerged", Trait.NEEDS_MENDING
    RED_CHECK = "red-check", Trait.NEEDS_MENDING | Trait.SAME_TONIGHT | Trait.HAD_ITS_TURN
    PRECHECK = "precheck", Trait.SAME_TONIGHT | Trait.HAD_ITS_TURN
    SLOTS = "slots", Trait.PASSED_OVER
    PLANNER = "planner", Trait.PASSED_OVER
    LANE = "lane", Trait.NO_NEWS
    ZERO = "zero"
    NEEDS = "needs"
    ISSUE = "issue"
    DEFERRED = "deferred"
    # Skipped for what became of its last job
    RUNNING = "running"
    FAILED = "failed"
    BLOCKED = "blocked"
    FINISHED = "finished", Trait.NO_NEWS | Trait.AT_REST
    DROPPED = "dropped", Trait.NO_NEWS
    UNDONE = "undone", Trait.NO_NEWS
    LOST = "lost", Trait.NO_NEWS
    # A loop that is skipped
    DRAFT = "draft", Trait.AT_REST
    PARKED = "parked", Trait.AT_REST
    EXPIRED = "expired", Trait.AT_REST
    SPENT = "spent", Trait.AT_REST
    NOT_DUE = "not-due", Trait.AT_REST
    NO_INPUT = "no-input", Trait.AT_REST
    LOOPS_OFF = "loops-off", Trait.AT_REST
    # Skipped, since the night halted; `OUTAGE` and `FAILED` serve here too
    BAD_BOOK = "bad-book"
    FENCE_FAILED = "fence-failed"
    AUTH_FAILED = "auth-failed"
    NO_WORKERS = "no-workers"
    INTERRUPTED = "interrupted"
    BUDGET_STOP = "budget-stop"
    PAUSED = "paused"
    SKIPPED_QUOTA = "skipped-quota"
    SKIPPED_POWER = "skipped-power"
    # Accepted with `night accept`
    BY_HAND = "accepted"


Why = tuple[Reason, str]  # with its sentence

_STOPPED = {"signal": "The night was stopped.", "stop": "STOP was set.", "hours": "The night's hours ended."}


class NotAccepted(Exception):
    """Ends a running job."""

    outcome: Outcome

    def __init__(self, reason: Reason | None, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


class Skipped(NotAccepted):
    outcome = "skipped"


class Blocked(NotAccepted):
    outcome = "blocked"


class Failed(NotAccepted):
    outcome = "failed"


class SetupFailed(Failed):
    """On the person's own commit, or in a service: no fault of the job's, and perhaps only a registry's."""

    def __init__(self, detail: str) -> None:
        super().__init__(Reason.SETUP, detail)


class TurnedDown(Failed):
    """This attempt's work is not accepted. Another attempt, if one is left, is given `feedback`."""

    def __init__(self, reason: Reason, detail: str, evidence: str = "") -> None:
        super().__init__(reason, detail)
        self.feedback = f"{detail}\n\n{evidence}".strip()


class Interrupted(NotAccepted):
    outcome = "interrupted"

    def __init__(self, reason: Reason, detail: str = "") -> None:
        # A refused login's detail ends in the command that mends it, which nothing may follow.
        outlook = "" if reason == Reason.AUTH else "It goes on in a later run."
        super().__init__(reason, f"{detail or _STOPPED.get(reason, '')} {outlook}".strip())


class Check(Struct, frozen=True, omit_defaults=True):
    command: str
    dir: str = ""
    named: bool = False  # the order names it, so making it pass is the job

    def same_as(self, other: "Check") -> bool:
        return (self.command, normpath(self.dir)) == (other.command, normpath(other.dir))


class Checked(Struct, frozen=True, omit_defaults=True):
    """How a job's checks went, on one commit. Each list of tests holds only its first few."""

    passed: bool  # but for `known_red` and `waived`
    commit: str
    failing: Check | None = None
    tail: str = ""  # of the output
    seconds: float = 0
    results: str = ""  # the file with each check's results by test, relative to the workspace
    red: tuple[str, ...] = ()  # tests that fail, and count
    known_red: tuple[str, ...] = ()  # tests that fail, and are excused since they failed before the work
    known_red_count: int = 0
    waived: Check | None = None  # the repository's: it was red before too, and cannot be compared by test
    unclear: str = ""  # why a red check could not be compared by test, as a clause
    flaky: tuple[str, ...] = ()  # tests, or else a command, that failed and passed on the same files
    unrun: tuple[str, ...] = ()  # tests that were red before the work, and no longer run
    base_tests: "Checked | None" = None  # where red turned green: the earlier tests, run on this code
    findings: str = ""  # the file with what comparing it to the run before the work showed


class Doubted(Struct, frozen=True, omit_defaults=True):
    """What is needed to land an attempt's work after all, if mending it comes to nothing."""

    start: str
    decided: Checked | None
    old_code: Checked | None
    rules: tuple[str, ...]  # that doubted it
    ignored: tuple[str, ...] = ()


class Attempt(Struct, kw_only=True, omit_defaults=True):
    """One agent run at a job."""

    records: str
    agent: AgentName
    account: str
    model: str
    effort: str = ""
    worker: str = ""  # empty: the runner's own machine
    ending: str = ""  # the adapter's; empty while it runs
    detail: str = ""
    message: str = ""
    denials: list[str] = []
    seconds: float = 0
    slept: float = 0
    tree: str = ""  # the copy's files when it had ended
    refused_for: Reason | None = None  # when its work was turned down and another attempt followed
    feedback: str = ""  # what that attempt was told
    set_aside: bool = False  # some of its files could not be taken into `tree`
    doubted: Doubted | None = None  # its work was acceptable, and went back only for its warnings
    discarded: bool = False  # it was to mend doubted work, and that landed instead

    @property
    def counts(self) -> bool:
        """An interruption spends no attempt."""
        return self.ending in ("completed", "budget", "timeout", "error")

    @property
    def closing(self) -> Closing | None:
        return read_closing(self.message)

    @property
    def commit_message(self) -> str:
        return commit_in(self.message)


class Revision(Struct, omit_defaults=True):
    """The person's wish to have a job's work revised."""

    uid: str  # of the job that answers it
    note: str
    waits: bool = True
    failure: str = ""  # why it came to nothing
    said: tuple[str, ...] = ()  # the reviewers' own words in the note
    review: str = ""  # names the pull request's reviews that they came from, which other jobs may share


class Place(Struct, frozen=True):
    """Where accepted work first stood among the jobs. Its revisions keep that place."""

    id: int
    date: str


class Job(Record, kw_only=True):
    """One order, plan item or loop iteration on one night. Interrupted work goes on in a new record."""

    table = "jobs"
    date: str
    key: str
    uid: str = ""  # the same in each record of one piece of work, and in its commit
    parent: str  # the order's or loop's key
    kind: Literal["order", "item", "loop"] = "order"
    title: str
    repo: str
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    asked: str = ""  # the order as the agent was given it
    definition: str = ""
    fingerprint: str = ""  # changes when the order, or its repository's entry in the charter, is edited
    wording: str = ""  # the same for the order alone, as last seen, or as it was when the work was dropped
    hosts: tuple[str, ...] = ()  # its order's `Network`
    role: str = ""
    budget_dial: str = ""  # that gave it its budget; empty if its order did
    given: tuple[str, ...] = ()  # what the runner handed a loop: an inbox item's id, or merged jobs' uids
    issue: str = ""  # that its order came from, as a pull request names it: `#12` or `ENG-12`
    live: bool = False  # it is the latest word on an order that is still open in the book
    absent: bool = False  # its order left the book unticked, and is the same order if it comes back
    retry: bool = False  # the person wants it run again
    note: str = ""  # from the person, for that next run
    revision: Revision | None = None  # the last that was asked of it
    revises: str = ""  # the uid of the job whose work it started from
    review_notes: tuple[str, ...] = ()  # that it answers
    review: str = ""  # as in the `Revision` that it answers
    inherited: Place | None = None
    handover: str = ""  # the snapshot of the person's work that it finishes
    first_tree: str = ""  # the work that it started from, as its agent found it
    first_draft: str = ""  # and its commit message
    first_reworded: str = ""  # the person's last message for that work
    directives: tuple[str, ...] = ()  # what its order has its commit do, such as `Fixes #12`
    reworded: str = ""  # the person's message for its commit

    outcome: Outcome
    reason: Reason | None = None
    detail: str = ""
    remarks: list[str] = []
    doing: str = ""  # while it runs
    running_usd: float | None = None  # what the agent's present run has cost so far, by its tokens
    started: str | None = None
    ended: str | None = None
    attempts: list[Attempt] = []
    stuck: bool = False  # an error has broken it off twice in a row
    glitch_since: str = ""  # the date on which what stopped it, and may pass by itself, first did so
    rebased: bool = False  # it has had its one more attempt from a new tip

    checks: tuple[Check, ...] = ()
    before: Checked | None = None
    decided: Checked | None = None
    old_code: Checked | None = None  # its new tests, run on the code from before it
    broken_by: str | None = None  # the later job, or the base, after which its check fails

    worker: str = ""  # where it runs or last ran; empty on the runner's own machine
    moves: int = 0  # from one machine to another
    copy: str = ""  # its folder, while it has one. On a worker, one of the same name
    start: str = ""  # the commit that its work is a change to
    commit: str | None = None
    branch: str | None = None
    files: list[str] = []
    ignored: list[str] = []  # new source files that an ignore rule keeps out of its work
    landing: Landing | None = None
    merged_in: str = ""  # a commit of the base that had its work
    took_along: str = ""  # tells of the person's commits that left the branch when its merge was undone
    gone: str = ""  # a commit of its own, or under it, that git no longer has
    builds_on: tuple[str, ...] = ()  # the uids of unmerged jobs without whose lines its own do not fit
    clashes: bool = False  # even with those, its lines conflict with the base or the night branch

    @property
    def accepted(self) -> bool:
        return self.outcome in ACCEPTED

    @property
    def is_note(self) -> bool:
        """Accepted with no diff, so there is nothing of it to merge."""
        return self.accepted and not self.landing

    @property
    def was_landed(self) -> bool:
        """Its branch is a night branch, and not the side branch of work that was refused or set aside."""
        return bool(re.fullmatch(r"night/[\d-]{10}(\.\d+)?", self.branch or ""))

    @property
    def awaits_revision(self) -> bool:
        return bool(self.revision and self.revision.waits)

    @property
    def revision_failure(self) -> str:
        return self.revision.failure if self.revision else ""

    @property
    def revised(self) -> str:
        """What a revision says that it did about its note."""
        closing = self.closing if self.revises else None
        return (closing.revised or closing.did) if closing else ""

    @property
    def place(self) -> Place:
        return self.inherited or Place(self.id, self.date)

    @property
    def state(self) -> str:
        """Its outcome and reason, for a message."""
        return f"{self.outcome} ({self.reason})" if self.reason else self.outcome

    @property
    def claim(self) -> str:
        """What marks a copy as its own. One that it left behind on another machine has an earlier mark."""
        return f"{self.uid}.{self.moves}" if self.moves else self.uid

    @property
    def activity(self) -> str:
        """What it is doing, and where, if that is on a worker."""
        return f"on {self.worker}: {self.doing}" if self.worker and self.doing else self.doing

    def has(self, trait: Trait) -> bool:
        return bool(self.reason and trait in self.reason.traits)

    @property
    def needs_its_copy(self) -> bool:
        """After a crash or an error the work is on no ref, even if its order has since left the book."""
        wanted = bool(self.copy) if self.revises else self.live or self.has(Trait.ONLY_IN_COPY)
        return self.outcome in UNFINISHED and wanted

    @property
    def is_tried_again(self) -> bool:
        return self.glitch_since == self.date

    @property
    def kept_attempts(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.discarded]

    @property
    def last_attempt(self) -> Attempt | None:
        """The one whose work and report are the job's."""
        return next(reversed(self.kept_attempts), None)

    @property
    def doubted(self) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.doubted and attempt.tree), None)

    def waives(self, check: Check) -> bool:
        """Whether it was accepted without knowing that `check` passes."""
        return bool(self.decided and self.decided.waived) or not any(map(check.same_as, self.checks))

    @property
    def last_tree(self) -> str | None:
        return next((attempt.tree for attempt in reversed(self.kept_attempts) if attempt.tree), None)

    @property
    def attempts_spent(self) -> int:
        return sum(attempt.counts for attempt in self.attempts)

    @property
    def agent_seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def message(self) -> str:
        return self.last_attempt.message if self.last_attempt else ""

    @property
    def closing(self) -> Closing | None:
        return read_closing(self.message)

    @property
    def text(self) -> str:
        """What its last message says besides the four lines."""
        return closing.text if (closing := self.closing) else self.message.strip()

    @property
    def denials(self) -> list[str]:
        return [denial for attempt in self.attempts for denial in attempt.denials]

    # What a night does to it.

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def skip(self, reason: Reason, detail: str) -> None:
        self.outcome, self.reason, self.detail, self.live = "skipped", reason, detail, False

    def begin(self, uid: str, now: str) -> None:
        """A revision speaks for its order only once it is accepted."""
        self.outcome, self.live, self.uid, self.started = "running", not self.revises, uid, now

    def stop(self, why: NotAccepted) -> None:
        self.outcome, self.reason, self.detail = why.outcome, why.reason, why.detail

    def stop_for_a_glitch(self, why: NotAccepted, before: "Job | None") -> None:
        """Its agent was killed, or setup failed. That needs the person only if it recurs on a later night."""
        same = before and (before.reason, before.fingerprint) == (why.reason, self.fingerprint)
        self.glitch_since = (before.glitch_since if before and same and not before.retry else "") or self.date
        if not self.is_tried_again:
            cause = self.attempts[-1].detail if why.reason == Reason.KILLED else why.detail
            reason = Reason.AGENT if why.reason == Reason.KILLED else why.reason
            self.stop(Failed(reason, f"As on {self.glitch_since}: {cause}"))
        elif self.attempts and why.reason == Reason.SETUP:  # its work is not to be done twice
            self.stop(Interrupted(Reason.SETUP, why.detail))
        else:
            self.stop(why)

    def break_off(self, reason: Reason, detail: str, *, again: bool = False) -> None:
        """For a crash or an error, which are not the job's fault."""
        self.outcome, self.reason, self.detail, self.doing = "interrupted", reason, detail, ""
        self.stuck, self.running_usd = again, None

    def lose_its_copy(self) -> None:
        """An attempt whose files were never taken is gone with them, and so is not counted."""
        if (last := self.last_attempt) and last.counts and not last.tree:
            last.ending = Reason.CRASH

    def stand_by_doubted(self) -> None:
        """Discard the attempts that followed the doubted one."""
        for attempt in reversed(self.attempts):
            if attempt.doubted:
                attempt.refused_for, attempt.feedback = None, ""
                return
            attempt.discarded = True

    def accept(self) -> None:
        """It is `done` only if every check has vouched for it."""
        still_red = bool(self.decided and self.decided.waived)
        self.outcome, self.reason = "done" if self.checks and not still_red else "unchecked", None
        self.detail = "Its own check passes, but the repository's is still red." if still_red else ""

    def accept_unchanged(self, rests_on: list[str]) -> None:
        """There was nothing to change, so the check from before its agent is the deciding one."""
        self.decided, self.needs = self.before, tuple(dict.fromkeys((*self.needs, *rests_on)))
        self.accept()
        said = (
            "It found nothing to do."
            if self.kind == "loop"
            else "It changed nothing, and its check is green."
        )
        self.reason, self.detail = Reason.NO_CHANGE, f"{said} {self.detail}".strip()

    def give_way(self) -> None:
        """To its revision."""
        self.landing = "revised"
        self.end_revision()
        self.release_key()

    # What git shows of its work.

    def land(self, commit: str, branch: str) -> None:
        self.landing, self.commit, self.branch = "pending", commit, branch
        self.merged_in = self.gone = ""

    def merge(self, commit: str, merged_in: str) -> None:
        self.landing, self.commit, self.merged_in, self.gone = "merged", commit, merged_in, ""
        self.took_along = ""
        self.end_revision()

    def undo(self) -> None:
        self.landing = "undone"
        self.end_revision()

    def lose(self) -> None:
        self.landing = "lost"
        self.end_revision()

    # What the person does.

    def drop(self) -> None:
        self.landing, self.retry = "dropped", False
        self.end_revision()

    def ask_revision(self, uid: str, note: str, said: Sequence[str] = (), review: str = "") -> None:
        """What was said before still counts while the note has it, however that quotes it."""
        so_far = dict.fromkeys((*(self.revision.said if self.revision else ()), *said))
        standing = tuple(each for each in so_far if gist(each) and gist(each) in gist(note))
        if self.revision and not review and not set(standing).isdisjoint(self.revision.said):
            review = self.revision.review
        self.revision, self.retry = Revision(uid, note, said=standing, review=review), False

    def end_revision(self, failure: str = "") -> None:
        """Its note is kept, so that it can be asked for again."""
        if self.revision:
            self.revision.waits, self.revision.failure = False, failure

    def take_back(self) -> None:
        """Undo the drop of what was never on the night branch: a note, or refused work."""
        self.landing, self.retry = None, False

    def accept_by_hand(self, *, edited: bool) -> None:
        if self.outcome == "done" and not edited:
            self.detail = self.detail if self.landing == "pending" else "You took it back."
        elif self.reason != Reason.BY_HAND or self.outcome == "done":
            was = f"It was {self.landing or self.state}" + (f": {self.detail}" if self.detail else ".")
            self.detail = f"You accepted it, not its check. {was}"
        if edited or not self.accepted:  # `done` would say that the runner's check passed on this very work
            self.outcome = "unchecked"
        self.reason, self.retry, self.copy = Reason.BY_HAND, False, ""
        self.end_revision()

    def run_again(self, note: str = "") -> None:
        """An interrupted job goes on anyway, and starts anew only if it cannot."""
        self.landing = self.landing and "dropped"
        self.retry = self.outcome != "interrupted" or self.stuck or bool(self.gone)
        self.note = note or self.note
        self.end_revision()

    # What the book shows of its order.

    def hold_key(self) -> None:
        self.live, self.absent = True, False

    def release_key(self, *, may_come_back: bool = False) -> None:
        self.live, self.absent = False, may_come_back
