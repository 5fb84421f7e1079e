"""Which repository on which forge a checkout belongs to, worked out from its remotes as `gh` does it."""

import re
import shutil
from typing import NamedTuple
from urllib.parse import urlsplit

from ops.forge.protocol import ForgeError, Place
from ops.git.repository import Repository
from ops.machine import process
from pm.book.schema import ForgeDials, Repo

_URL = re.compile(r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>/.*)")
_SCP = re.compile(r"(?P<scheme>)(?:[^/]*@)?(?P<host>[^/:]+):(?P<path>.*)")
_NAME = re.compile(r"(?P<prefix>.*?)/?(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/*")


class _Remote(NamedTuple):
    site: str  # empty for a folder on this machine
    owner: str
    name: str


def place_of(repo: Repo) -> Place:
    """Asks git alone, never the network."""
    dials, checkout = repo.forge or ForgeDials(), Repository(repo.path)
    base = repo.base or checkout.default_branch()
    remotes = {name: found for name in checkout.git("remote").split() if (found := _remote(checkout, name))}
    tracked = checkout.remote(base)
    chosen = [name for name in remotes if checkout.config(f"remote.{name}.gh-resolved") == "base"]
    pushing = (checkout.config(f"branch.{base}.pushRemote"), checkout.config("remote.pushDefault"), "origin")
    url = address(dials.url, "forge") if dials.url else ""
    # Where the dial names a host that a remote has, remotes on other hosts are mirrors.
    here = {name: each for name, each in remotes.items() if _host(each.site) == _host(url)} if url else {}
    remotes = here or remotes
    own = next((name for name in (*pushing, tracked, *remotes) if name in remotes), None)
    if not own or not (url or remotes[own].site):
        fix = "Add one with `git remote add origin URL`."
        raise ForgeError("missing", f"{repo.name} has no remote on a forge.", fix)
    beside = [name for name, each in remotes.items() if _host(each.site) == _host(remotes[own].site)]
    target = next(name for name in (*chosen, "upstream", tracked, own) if name in beside)
    return Place(
        kind=dials.kind,
        url=url or remotes[target].site,
        repository=f"{remotes[target].owner}/{remotes[target].name}",
        remote=target,
        push_remote=own,
        head_owner=remotes[own].owner,
    )


def address(url: str, dial: str) -> str:
    """A `url` dial as people type it, without any password in it."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            path = re.sub(r"(/api/v[13]|/graphql)?/*$", "", parts.path, count=1)
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{path}"
    except ValueError:
        pass
    raise ForgeError("missing", f"The `url` of `{dial}` is no web address.", "Write it as https://HOST.")


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _remote(checkout: Repository, name: str) -> _Remote | None:
    """`insteadOf` may spell an address out, or may lead from it to a mirror on this machine."""
    urls = (checkout.git("remote", "get-url", "--", name), checkout.config(f"remote.{name}.url"))
    found = [each for each in map(_parsed, urls) if each]
    return next((each for each in found if each.site), found[0] if found else None)


def _parsed(url: str) -> _Remote | None:
    parts = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not (named := _NAME.fullmatch(parts["path"] if parts else url)):
        return None
    if not parts or not parts["host"]:
        site = ""
    elif parts["scheme"] in ("http", "https"):
        site = f"{parts['scheme']}://{parts['host'].lower().removeprefix('www.')}{named['prefix']}"
    else:
        site = f"https://{_behind_alias(parts['host'].partition(':')[0])}"
    return _Remote(site, named["owner"], named["name"])


def _behind_alias(host: str) -> str:
    """People with two accounts give GitHub another name in ~/.ssh/config. `ssh -G` only reads that file."""
    if host != "github.com" and shutil.which("ssh"):
        said = process.run(["ssh", "-G", "--", host], timeout=10).stdout.decode(errors="replace")
        if re.search(r"^hostname (ssh\.)?github\.com$", said, re.MULTILINE):
            return "github.com"
    return host.lower()
