"""Claude Code on the person's terminal: who pays, and how a conversation goes on under another account.

A login stays where it is kept. Nothing here reads a token file, a keychain or `.claude.json`.
"""

import contextlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ops.agents.claude import billing, logins, settings
from ops.agents.claude.cli import CLI, KEYS
from ops.agents.cli import version_numbers
from ops.agents.environment import config_dir, inherited, is_default, matching, require_unshared
from ops.agents.protocol import QuotaWindow
from ops.machine import process
from pm.book.schema import Account, Charter
from pm.errors import CannotDo

RETRY_REFUSED_TURN = "CLAUDE_CODE_RESUME_INTERRUPTED_TURN"
_BILLED_BY_USE = (*KEYS, *billing.OTHER_KEYS, *billing.PROVIDERS)
_ROUTE = ("ANTHROPIC_BASE_URL", billing.HEADERS)
_PLAN_LOGIN = "CLAUDE_CODE_OAUTH_*"
_TOKEN_DESCRIPTOR = "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR"
_MOST_PADDING = len("\ufeff\r\n".encode())
_LAST_ROWS_BYTES = 2**20
_SKIP_PERMISSIONS = "--dangerously-skip-permissions"
_RESUME = ("-r", "--resume")
_CONTINUE = ("-c", "--continue")
FORK = "--fork-session"
# These choose the conversation or its folder. The model comes back with the conversation.
_FIRST_START_ONLY = (
    *_RESUME,
    *_CONTINUE,
    *("--session-id", FORK, "--from-pr", "--teleport"),
    *("-w", "--worktree", "--tmux", "--model", "-n", "--name", "--allow-account-switch"),
)
_IN_HELP = re.compile(r"^  (-[\w-]+(?:, -[\w-]+)*)(?: ([<[]\S+))?", re.MULTILINE)
_CONVERSATION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Login:
    """What to start the CLI with, so that one account pays."""

    env: dict[str, str]
    descriptors: tuple[int, ...]  # for it to inherit
    dropped: list[str]  # the person's variables with which another would have paid


def folder(account: Account) -> Path:
    return Path(config_dir(account)) if account.config_dir else logins.config_folder(os.environ)


@contextlib.contextmanager
def logged_in(charter: Charter, account: Account) -> Iterator[Login]:
    """The person's variables with the account's login. A token file is opened for the CLI to read."""
    require_unshared(charter, account, lambda each: (each.token_file or folder(each)).expanduser().resolve())
    dropped = _paying_otherwise(charter, account)
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env |= {CLI.config_variable: config_dir(account)} if account.config_dir else {}
    env |= logins.NO_PROFILES if _pays_alone(charter, account) else {}
    if not account.token_file:
        yield Login(env, (), dropped)
        return
    file = account.token_file.expanduser()
    if not file.is_file() or file.stat().st_size <= _MOST_PADDING:  # the folder's login would pay instead
        raise CannotDo(f"{file} holds no token.", f"Get one with `night accounts login {account.id}`.")
    with file.open("rb") as token:
        yield Login(env | {_TOKEN_DESCRIPTOR: str(token.fileno())}, (token.fileno(),), dropped)


def _pays_alone(charter: Charter, account: Account) -> bool:
    """As at night: under `billing: api`, a key may pay for an account that brings no login of its own."""
    return charter.billing == "plan" or bool(account.token_file or (account.client and account.config_dir))


def _paying_otherwise(charter: Charter, account: Account) -> list[str]:
    names = []
    if _pays_alone(charter, account):
        names += [*matching(_BILLED_BY_USE), *matching(_ROUTE).keys() - matching(charter.pass_env).keys()]
    # A token in the shell may be the very one that a client's `token_file` holds.
    a_clients = any(other.token_file and not other.pool for other in charter.accounts)
    if a_clients or not is_default(account):
        names += matching([_PLAN_LOGIN])
    return sorted(names)


def billed_by_settings(charter: Charter, account: Account, project: Path) -> str:
    """A warning, if a settings file has the plan passed over. By day those files are the person's affair."""
    own = (project / ".claude" / name for name in ("settings.json", "settings.local.json"))
    files = settings.managed() | settings.readable(folder(account) / "settings.json", *own)
    for file, written in files.items() if charter.billing == "plan" else ():
        if name := billing.billed_by(billing.login_in(written)):
            return f"With {name} in {file}, this is billed by use and not to the plan of {account.id}."
    return ""


def outdated() -> str:
    """What to say of a CLI that is older than the one this release is tested with."""
    pinned = CLI.pinned()
    if pinned and pinned.resolve() == CLI.program().resolve():
        return ""
    wanted = version_numbers((pinned.parents[1] / "_cli_version.py").read_text() if pinned else CLI.oldest)
    found = version_numbers(CLI.stated_version())
    if not found or found >= wanted:
        return ""
    have, want = (".".join(map(str, numbers)) for numbers in (found, wanted))
    return f"Claude Code {have} is out of date: Night Orders expects {want} or later. Run `claude update`."


def taken_out(args: Sequence[str], *flags: str) -> tuple[str, list[str]]:
    """The last value that `args` give to one of `flags`, and the other arguments."""
    value, rest, words = "", [], list(args)
    while words and words[0] != "--":
        flag, attached, given = (word := words.pop(0)).partition("=")
        if flag not in flags:
            rest.append(word)
        elif attached or (words and not words[0].startswith("-")):
            value = given if attached else words.pop(0)
    return value, rest + words


def reading_fork(transcript: Path, told: str) -> list[str]:
    """Arguments for a fork of a night's conversation that can only read its folder.

    An agent wrote that folder, and the fence is gone: so no setting of the folder's is loaded, and no hook,
    plugin or language server that might run its code.
    """
    return [
        *("--resume", str(transcript), FORK),
        *("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"),
        *("--safe-mode", "--setting-sources", "user", "--strict-mcp-config"),
        *("--system-prompt-snapshot", "off", "--append-system-prompt", told),
    ]


def resumed_conversation(args: Sequence[str], project: Path, accounts: Sequence[Account]) -> str:
    """The id that these arguments name, if any. `--continue` means the project's latest on any account."""
    named = taken_out(args, *_RESUME)[0]
    if not named and set(args) & set(_CONTINUE):
        pattern = f"projects/{re.sub(r'[^a-zA-Z0-9]', '-', str(project.resolve()))}/*.jsonl"
        files = [file for account in accounts for file in folder(account).glob(pattern)]
        named = max(files, key=lambda file: file.stat().st_mtime).stem if files else ""
    return named if _CONVERSATION_ID.fullmatch(named) else ""


def resuming(args: Sequence[str], usage: str, conversation: str, mode: str, effort: str) -> list[str]:
    """`args` for going on with `conversation`, in the permission mode and at the effort that it has now.

    `usage` is the CLI's help, which tells a flag's values from the opening prompt.
    """
    now = {flag: value for flag, value in (("--permission-mode", mode), ("--effort", effort)) if value}
    kept = []
    for flag, *values in _options(args, usage):
        name = flag.partition("=")[0] if flag.startswith("--") else flag[:2]
        if name == _SKIP_PERMISSIONS and mode:  # the person may have left that mode since
            kept.append(f"--allow-{_SKIP_PERMISSIONS[2:]}")
        elif name not in (*_FIRST_START_ONLY, *now):
            kept += [flag, *values]
    return [*kept, *(word for pair in now.items() for word in pair), "--resume", conversation]


def usage() -> str:
    return process.run([CLI.program(), "--help"], env=inherited(), timeout=30).stdout.decode(errors="replace")


def _options(args: Sequence[str], usage: str) -> Iterator[tuple[str, ...]]:
    """Each flag with its values. One that the help does not list is taken to have one value."""
    takes = {flag: value for flags, value in _IN_HELP.findall(usage) for flag in flags.split(", ")}
    words = list(args)
    while words and (word := words.pop(0)) != "--":
        if not word.startswith("-"):
            continue
        attached = "=" in word or (len(word) > 2 and not word.startswith("--"))
        value = "" if attached else takes.get(word, "[value]")
        values = [words.pop(0)] if words and value.startswith("<") else []
        while words and not words[0].startswith("-") and ("..." in value or (value and not values)):
            values.append(words.pop(0))
        yield word, *values


def is_idle(conversation: str, env: Mapping[str, str]) -> bool:
    """The CLI's own word, which covers background work, a queued prompt and a dialog."""
    without_token = {name: value for name, value in env.items() if name != _TOKEN_DESCRIPTOR}
    said = process.run([CLI.program(), "agents", "--json"], env=without_token, timeout=20)
    with contextlib.suppress(ValueError, TypeError, KeyError):
        rows = json.loads(said.stdout)
        return {row["status"] for row in rows if row.get("sessionId") == conversation} == {"idle"}
    return False


def refusal(transcript: Path) -> QuotaWindow | None:
    """The full window, if it refused the last turn. The status line has none before a first response."""
    for line in reversed(process.tail(transcript, _LAST_ROWS_BYTES).split("\n")):
        with contextlib.suppress(ValueError):
            match json.loads(line):
                case {
                    "apiError": "usage_limit_reached",
                    "quotaLimits": {"rateLimitType": str(name)} as limit,
                }:
                    return QuotaWindow(name.replace("seven_day_", "seven_day:"), 100, limit.get("resetsAt"))
                case {"type": "assistant"}:
                    break
    return None


def transcript(account: Account, conversation: str) -> Path | None:
    found = folder(account).glob(f"projects/*/{conversation}.jsonl")
    return max(found, key=lambda file: file.stat().st_mtime, default=None)


def carry(conversation: str, source: Account, target: Account) -> None:
    """Copy what the CLI needs to go on: the transcript, subagents' records and the history for `/rewind`."""
    if not (file := transcript(source, conversation)):
        raise FileNotFoundError(f"{folder(source)} has no transcript of {conversation}")
    for old in (file.with_suffix(""), folder(source) / "file-history" / conversation, file):
        new = folder(target) / old.relative_to(folder(source))
        if not old.exists() or old.resolve() == new.resolve():  # the accounts may share a folder by a link
            continue
        new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if old.is_dir():
            shutil.copytree(old, new, dirs_exist_ok=True, ignore=_links)
            continue
        draft = Path(shutil.copy2(old, new.with_suffix(".part")))
        if new.exists() and not _begins_with(draft, new):  # it was resumed there too, and went another way
            new.rename(new.with_suffix(f".until-{time.strftime('%Y%m%d-%H%M%S')}"))
        draft.replace(new)


def _begins_with(longer: Path, shorter: Path) -> bool:
    with longer.open("rb") as whole, shorter.open("rb") as part:
        return all(whole.read(len(line)) == line for line in part)


def _links(parent: str, names: list[str]) -> list[str]:
    """Left behind, since one could lead to anything."""
    return [name for name in names if Path(parent, name).is_symlink()]
