"""Opens a repository's forge. Importing this loads httpx, so import it only where a forge is wanted."""

import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from ops.forge.gitea import Gitea
from ops.forge.github import GitHub, api_of
from ops.forge.http import Http
from ops.forge.linear import Linear
from ops.forge.place import address, place_of
from ops.forge.protocol import Forge, ForgeError, Tracker
from ops.machine import process
from pm.book.schema import Repo
from pm.workspace import Workspace

_TOKEN = re.compile(r"[!-~]{8,}")


def connect(repo: Repo, workspace: Workspace | None = None) -> Forge:
    """Sends nothing yet. With a workspace, answers are kept there, and asked for again conditionally."""
    place, file = place_of(repo), repo.forge.token_file if repo.forge else None
    cache = workspace.private / "forge" if workspace else None
    if file:
        token, renew = _token_in(file), f"Put a new one in {file}."
    elif place.kind == "github":
        host = urlsplit(place.url).netloc
        token, renew = _login_of_gh(host), f"Run `gh auth login --hostname {host}`."
    else:
        fix = f"Make one at {place.url}/user/settings/applications, and name its file as `token_file`."
        raise ForgeError("login", f"The `forge` of {repo.name} has no token.", fix)
    if place.kind == "gitea":
        return Gitea(place, Http(f"{place.url}/api/v1", token, scheme="token", renew=renew, cache=cache))
    return GitHub(place, Http(api_of(place.url), token, scheme="Bearer", renew=renew, cache=cache))


def connect_tracker(repo: Repo, workspace: Workspace | None = None) -> Tracker:
    """Where its issues are: Linear if the charter says so, else its forge."""
    if not (dials := repo.linear):
        return connect(repo, workspace)
    token, renew = _token_in(dials.token_file), f"Put a new one in {dials.token_file}."
    return Linear(dials.team, Http(address(dials.url, "linear"), token, scheme="", renew=renew))


def _token_in(file: Path) -> str:
    fix = "Put the token in it, alone on one line."
    try:
        token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise ForgeError("login", f"{file} cannot be read: {error.strerror}.", fix) from None
    if not _TOKEN.fullmatch(token):
        raise ForgeError("login", f"{file} does not hold just a token, as UTF-8 text.", fix)
    return token


def _login_of_gh(host: str) -> str:
    otherwise = "or give the repository a `forge` with its `kind` and a `token_file`."
    if not shutil.which("gh"):
        raise ForgeError("login", "GitHub's `gh` was not found.", f"Install it and log in, {otherwise}")
    # The second is for a `gh` before 2.17, such as Ubuntu 22.04's.
    for args in (("auth", "token", "--hostname", host), ("config", "get", "--host", host, "oauth_token")):
        done = process.run(["gh", *args], timeout=30)
        if not done.returncode and _TOKEN.fullmatch(token := done.stdout.decode(errors="replace").strip()):
            return token
    fix = f"Run `gh auth login --hostname {host}`, {otherwise}"
    raise ForgeError("login", f"`gh` is not logged in to {host}.", fix)
