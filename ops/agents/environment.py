"""What an agent's CLI gets of the runner's environment: an allowlist, so nothing pays by accident."""

import contextlib
import os
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from pm.book.schema import Account, Charter
from pm.errors import NightError

KEYRING = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")  # how a CLI finds the one that holds its login
_ALWAYS = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", *KEYRING)


def inherited(patterns: Iterable[str] = (), *, never: Iterable[str] = ()) -> dict[str, str]:
    """The basics, and the variables that match `patterns`, but none that matches `never`."""
    wanted, refused = matching([*_ALWAYS, *patterns]), matching(never)
    return {name: value for name, value in wanted.items() if name not in refused}


def matching(patterns: Iterable[str]) -> dict[str, str]:
    return {
        name: value
        for pattern in patterns
        for name, value in os.environ.items()
        if value and fnmatchcase(name, pattern)
    }


def is_a_credential(header: str) -> bool:
    """Going by the name of an HTTP header."""
    return any(word in header.lower() for word in ("auth", "key", "token", "secret"))


def is_default(account: Account) -> bool:
    """Whether this is the login that the CLI would use if the person typed its name."""
    return not (account.config_dir or account.token_file)


def require_unshared(charter: Charter, account: Account, login_of: Callable[[Account], object]) -> None:
    """A shell that is set up for a client makes that login the default one, and it would pay for the pool."""
    own = login_of(account)
    for other in charter.accounts:
        same_work = (other.pool, other.client.casefold()) == (account.pool, account.client.casefold())
        if other.agent == account.agent and not (other.pool or same_work):
            theirs = None
            with contextlib.suppress(NightError):  # its own runs report that
                theirs = login_of(other)
            if theirs == own:
                raise NightError(
                    f"{account.id} would use the login of {other.id}, which may not pay for its work.",
                    "Give each a `config_dir` of its own, or unset the variable that names that login.",
                )


def config_dir(account: Account) -> str:
    """As written, since macOS names the login's Keychain item after it. Only `~` is filled in."""
    folder = os.path.expanduser(account.config_dir)  # noqa: PTH111 (Path would drop a trailing slash)
    if not folder.startswith("/"):  # the CLI would look for it inside the job's copy
        raise NightError(
            f"The config_dir of account {account.id} is relative: {folder}.", "Start it with / or ~/."
        )
    return folder


def token(account: Account) -> str:
    assert account.token_file
    fix = "Save the token there, alone, as UTF-8 text."
    try:
        words = account.token_file.expanduser().read_text(encoding="utf-8-sig").split()
    except (OSError, UnicodeDecodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise NightError(f"Cannot read the token file {account.token_file}: {why}.", fix) from None
    if len(words) != 1 or not (words[0].isascii() and words[0].isprintable()):
        raise NightError(f"{account.token_file} does not hold one token.", fix)
    return words[0]
