"""Starts Claude Code and stays behind it: says when a limit is near, and moves the conversation on.

It learns of the conversation from the record that the hooks and the status line keep, and speaks through the
hook part `notice`, since the terminal is Claude Code's.
"""

import contextlib
import json
import os
import shutil
import sysconfig
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import psutil
from filelock import BaseFileLock, FileLock, Timeout
from msgspec.structs import asdict

from ops.agents.claude import interactive
from ops.agents.claude.cli import CLI
from ops.day import checkpoint, conversations, install, plugin, store, terminals
from ops.day.conversations import Conversation
from ops.day.parts import notice
from ops.day.place import Place, repo_around
from ops.machine.terminal import InFront, in_front
from ops.spending.sources import roster_now
from pm.book.charter import trusted_charter
from pm.book.schema import Account, Charter
from pm.errors import CannotDo, NightError
from pm.logbook import Logbook
from pm.quota import failover
from pm.quota.failover import Move
from pm.quota.readings import Reading
from pm.quota.roster import recent
from pm.text import night_command
from pm.workspace import Workspace

_TICK = 0.25
_END_OF_TURN_SECONDS = 15  # any later, and the person is probably typing
_TIMES_ASKED = 4  # about a turn's end, of which the hooks hear before Claude Code is done with it
_MOVES = "moves by day"


@dataclass(frozen=True)
class _Leaving:
    conversation: Conversation  # as it was at the end of its turn
    move: Move


@dataclass
class Supervisor:
    workspace: Workspace
    charter: Charter
    place: Place
    account: Account
    tell: Callable[[str], None]

    def __post_init__(self) -> None:
        self._lock: BaseFileLock | None = None
        self._warned: list[Reading] = []
        self._visited: dict[str, list[Account]] = {}  # by conversation, in order
        self._heard = False  # from the process that runs now
        self._terminal: terminals.Terminal | None = None  # in tmux, for `night serve --terminals`

    def run(self, args: Sequence[str]) -> int:
        """Returns Claude Code's exit code."""
        accounts = [self.account, *self.place.accounts(self.charter)]
        if resumed := interactive.resumed_conversation(args, self.place.folder, accounts):
            if interactive.FORK not in args:
                self._require_closed(resumed)
            self._fetch(resumed, accounts)
        try:
            with terminals.listing_this(self.workspace.root, self.place.folder, args) as self._terminal:
                return self._follow(args)
        finally:
            self._leave_no_stale_copy()

    def _follow(self, args: Sequence[str]) -> int:
        exit_code, leaving = self._start(args, first=True)
        while leaving:
            was, earlier = leaving.conversation, self.account
            self._move(was.id, leaving.move)
            again = interactive.resuming(args, interactive.usage(), was.id, was.permission_mode, was.effort)
            exit_code, leaving = self._start(again, retry=was.state == "limited")
            if not self._heard:  # the CLI refused, or the person said no to its question
                self._visited.pop(was.id, None)
                _say(was.id, "")
                back = f"{night_command('day')} --account {earlier.id} -- --resume {was.id}"
                self.tell(f"The conversation did not go on under {self.account.id}. To go back: {back}")
        return exit_code

    def _start(
        self, args: Sequence[str], *, first: bool = False, retry: bool = False
    ) -> tuple[int, _Leaving | None]:
        with interactive.logged_in(self.charter, self.account) as login:
            billed = interactive.billed_by_settings(self.charter, self.account, self.place.folder)
            remarks = "\n".join(
                filter(None, [*(self._at_first(args, login.dropped) if first else ()), billed])
            )
            if remarks:
                self.tell(remarks)
            env = login.env | {"NIGHT_ACCOUNT": self.account.id, "NIGHT_HOME": str(self.workspace.root)}
            env[notice.AT_THE_START] = remarks  # since Claude Code's screen hides what was printed before it
            env |= {interactive.RETRY_REFUSED_TURN: "1"} if retry else {}
            if not shutil.which("night-hook"):  # `night` was started by its whole path
                env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
            argv = [str(CLI.program()), *self._additions(args), *args]
            with in_front(argv, cwd=self.place.folder, env=env, descriptors=login.descriptors) as program:
                leaving = self._watch(program, env)
        return program.exit_code, None if program.told_to_end else leaving

    def _at_first(self, args: Sequence[str], dropped: list[str]) -> Iterator[str]:
        yield interactive.outdated()
        if dropped:
            yield f"Left out, so that {self.account.id} pays: {', '.join(dropped)}."
        if _has_own_settings(args):
            yield "With your own --settings, limits are watched only if it sets `night statusline`."
        if off := [part for part in ("activity", "readings", "notice") if not store.is_on(part)]:
            yield f"Limits are not watched while these are off: {', '.join(off)}. See `night-hook --help`."

    def _additions(self, args: Sequence[str]) -> list[str]:
        folder, status_line = plugin.folder(), json.dumps({"statusLine": install.STATUS_LINE})
        added = [] if install.has_plugin(interactive.folder(self.account)) else [f"--plugin-dir={folder}"]
        return added if _has_own_settings(args) else [*added, f"--settings={status_line}"]

    def _watch(self, program: InFront, env: dict[str, str]) -> _Leaving | None:
        """Until the program ends. No failure of ours may end it."""
        seen, self._heard = None, False
        while program.runs_after(_TICK):
            try:
                conversation = _conversation_of(program.process)
                wanted = self._list(conversation)
                if conversation and seen != (mark := (_progress(conversation), wanted)):
                    seen, self._heard = mark, True
                    move = self._asked_for(conversation, wanted) if wanted else self._consider(conversation)
                    if move and self._ends(program, conversation, move, env):
                        return _Leaving(conversation, move)
            except Exception as error:
                store.log_failure("night day", error)
        return None

    def _list(self, conversation: Conversation | None) -> str:
        """Keep the terminal's record true. Returns the account that the page has asked for, if any."""
        if not (terminal := self._terminal):
            return ""
        now = self.account.id, conversation.id if conversation else ""
        if now != (terminal.account, terminal.conversation_id):
            terminal.account, terminal.conversation_id = now
            terminal.save()
        if terminal.wanted_account == self.account.id:
            terminal.want_account("")
        return terminal.wanted_account

    def _asked_for(self, conversation: Conversation, account: str) -> Move | None:
        """That move, once the turn has ended. If it cannot be made, the conversation is told why."""
        if conversation.state not in ("idle", "limited") or not self._terminal:
            return None
        try:
            self.charter = trusted_charter(self.workspace)
            move = Move(self._place_now().require_payable(self.charter, account)[0], "You asked for that.")
            if stay := self._obstacle(conversation, move, self._hold(conversation.id)):
                raise CannotDo(stay.why)
        except NightError as error:
            self._terminal.want_account("")
            _say(conversation.id, f"It stays on {self.account.id}. {error.cause}")
            return None
        return move

    def _consider(self, conversation: Conversation) -> Move | None:
        """The move to make now, if there is one."""
        is_ours = self._hold(conversation.id)
        percents = (window["percent"] for window in conversation.limits.values())
        if conversation.state != "limited" and max(percents, default=0) < failover.NEAR_LIMIT_PERCENT:
            return None
        just_ended = conversation.state == "idle" and store.now() - conversation.since < _END_OF_TURN_SECONDS
        if conversation.state == "limited":
            self._note_refusal(conversation.id)
        with contextlib.suppress(NightError):  # it may be in the middle of an edit
            self.charter = trusted_charter(self.workspace)
        accounts = self._place_now().accounts(self.charter)
        asking = self.charter.failover == "auto" and len(accounts) > 1
        roster = roster_now(self.workspace, self.charter, asking=asking)
        moves = Logbook(self.workspace).recall(_MOVES, list[float]) or []
        decided = failover.decide(roster, self.account, accounts, conversation.model, moves)
        if isinstance(decided, Move):
            decided = self._obstacle(conversation, decided, is_ours) or decided
        if isinstance(decided, Move) and (just_ended or conversation.state == "limited"):
            return decided
        full = failover.near_limit(list(roster.windows(self.account.id, conversation.model).values()))
        if new := failover.unheard_of(full, self._warned):
            self._warned += new
            _say(conversation.id, failover.notice(new[0], decided))
        return None

    def _place_now(self) -> Place:
        """By the charter as it was last read, which may have given the repository another client."""
        return Place(self.place.folder, repo_around(self.charter, self.place.folder) or self.place.repo)

    def _note_refusal(self, conversation: str) -> None:
        for _ in range(_TIMES_ASKED):
            file = interactive.transcript(self.account, conversation)
            if full := interactive.refusal(file) if file else None:
                reading = Reading(account=self.account.id, at=store.now(), source="refusal", **asdict(full))
                Logbook(self.workspace).save(reading)
                return
            time.sleep(2 * _TICK)

    def _obstacle(self, conversation: Conversation, move: Move, is_ours: bool) -> failover.Stay | None:
        if not is_ours:
            return failover.Stay("Another `night day` has this conversation open too.")
        if conversation.background or conversation.scheduled:
            return failover.Stay("A move would end its background work.")
        try:
            with interactive.logged_in(self.charter, move.to):
                return None
        except NightError as error:
            return failover.Stay(error.cause)

    def _ends(self, program: InFront, conversation: Conversation, move: Move, env: dict[str, str]) -> bool:
        """End the program, unless the conversation is busy after all."""
        if not interactive.transcript(self.account, conversation.id):
            return False
        for _ in range(_TIMES_ASKED):
            idle = interactive.is_idle(conversation.id, env)
            if idle and store.is_on("checkpoint"):
                checkpoint.write(conversation.id, f"a move to the account {move.to.id}")
            now = conversations.load(conversation.id)
            if (now.state, now.since) != (conversation.state, conversation.since):
                return False
            if idle:
                program.end(conversation.pid)
                return True
            if not program.runs_after(2 * _TICK):
                return False
        return False

    def _move(self, conversation: str, move: Move) -> None:
        """If the files cannot be copied, it goes on where it was. That counts as a move too."""
        source = self.account
        try:
            if self._terminal:
                self._terminal.want_account("")
            logbook, now = Logbook(self.workspace), store.now()
            logbook.remember(_MOVES, [*recent(logbook.recall(_MOVES, list[float]) or [], now), now])
            interactive.carry(conversation, source, move.to)
        except Exception as error:  # the person has no Claude Code at this moment
            store.log_failure("moving a conversation", error)
            banner = f"The conversation stays on {source.id}: it could not be moved to {move.to.id}. {error}"
        else:
            self.account = move.to
            self._visited.setdefault(conversation, [source]).append(move.to)
            store.log(f"moved {conversation} from {source.id} to {move.to.id}. {move.why}")
            banner = f"Moved from {source.id} to {move.to.id}. {move.why}"
        self.tell(banner)
        _say(conversation, banner)

    def _hold(self, conversation: str) -> bool:
        """Take its lock, in place of the one before: `/clear` and `/resume` change the conversation."""
        path = Conversation(conversation).file("day.lock")
        if self._lock and self._lock.lock_file != path:
            self._lock.release()
            self._lock = None
        if not self._lock:
            store.append(path, "")  # which makes the folder private
            lock = FileLock(path, mode=0o600)
            with contextlib.suppress(Timeout):
                lock.acquire(blocking=False)
                self._lock = lock
        return bool(self._lock)

    def _require_closed(self, conversation: str) -> None:
        if not self._hold(conversation) or conversations.load(conversation).is_live():
            raise CannotDo(
                f"The conversation {conversation} is open in another terminal.",
                "Go on there, or add --fork-session for a copy of it.",
            )

    def _fetch(self, conversation: str, accounts: Sequence[Account]) -> None:
        """Before a resume: make sure that this account has all of it."""
        files = {each: file for each in accounts if (file := interactive.transcript(each, conversation))}
        latest = max(files, key=lambda each: files[each].stat().st_mtime, default=self.account)
        if latest != self.account:
            interactive.carry(conversation, latest, self.account)
            self.tell(f"The conversation was last on {latest.id}, and has been copied to {self.account.id}.")

    def _leave_no_stale_copy(self) -> None:
        """Or `claude --continue` on an earlier account would silently lack the later turns."""
        for conversation, (*earlier, last) in self._visited.items():
            for account in earlier:
                try:
                    interactive.carry(conversation, last, account)
                except OSError as error:
                    self.tell(f"{account.id} has the conversation only up to the move: {error}")


def _has_own_settings(args: Sequence[str]) -> bool:
    return bool(interactive.taken_out(args, "--settings")[0])


def _conversation_of(process: psutil.Process) -> Conversation | None:
    """That of the process itself; if it is a wrapper, of its nearest descendant."""
    depths = {}
    for conversation in conversations.maybe_live():
        if conversation.pid == process.pid:
            return conversation
        with contextlib.suppress(psutil.Error):
            if process in (parents := psutil.Process(conversation.pid).parents()):
                depths[parents.index(process)] = conversation
    return depths[min(depths)] if depths else None


def _progress(conversation: Conversation) -> object:
    return conversation.id, conversation.state, conversation.since, conversation.limits


def _say(conversation: str, text: str) -> None:
    with contextlib.suppress(OSError), conversations.changing(conversation) as record:
        record.notice = text
