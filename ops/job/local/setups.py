"""Setting a copy up, and keeping what setup made for the rest of the night.

Setup gets the network and the person's credentials only on their own commit, and only if what it downloaded
there before (`ops/downloads.py`) will not do. Any other commit is set up again from the caches. All of it
happens at the very same path, because a `.venv` that is moved goes on importing the source of the place where
it was made. The clean copy for a deciding check stands at that path too, while the agent's waits beside it.
"""

import hashlib
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from ops.downloads import Downloads
from ops.job.copy import Ran
from ops.job.local.checkout import Checkout
from ops.job.local.workbench import Workbench
from ops.machine import folders
from ops.sandbox import wheels
from ops.sandbox.site import Purpose
from pm import clock
from pm.files import write_whole
from pm.job import Check, Checked, Job, Reason, SetupFailed, TurnedDown
from pm.text import code, fenced, one_line

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+|Pipfile"
    r"|package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|Cargo\.toml|Gemfile"
    r"|go\.(mod|sum|work)|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|[^/]+\.lockb?)$"
)
_INCIDENTAL = re.compile(r"(^|/)(__pycache__|\.cache|[^/]+\.dist-info)/|\.log$")
_NETWORK_TROUBLE = re.compile(
    r"(?i)(?:http|error|status|code|\bE)\W*(?:429|50[0234])\b|service unavailable|bad gateway"
    r"|too many requests|connection reset|timed out|temporary failure|ECONNRESET|ETIMEDOUT|EAI_AGAIN"
)
_PAUSE_SECONDS = 20

# How setup can be run again with no network and no credentials: in a bare clone; over what it made of the
# base; over that, but it then writes nothing; or not at all.
Way = Literal["anew", "over", "idle", "never"]
_WHY_NOT = {"idle": "finds nothing to do when run again, and cannot start anew", "never": "cannot run again"}
_CANNOT_KNOW = (
    "The setup of {repo} {why} without the network and your credentials, so its checks may see what setup "
    "built from your base, not from the night's work. If it builds or generates anything from the source, "
    "put that step at the start of `check`. If it uses a private registry, name the address in `env`."
)


def manifests(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _MANIFEST.search(path)]


class BrokeSetup(TurnedDown):
    """With the base's dependencies, so it is the code that does not build: as good as a failed check."""

    def __init__(self, checked: Checked) -> None:
        detail = (
            f"Setup passes on the base, but fails with the night's work: {one_line(checked.tail[-400:], 400)}"
        )
        super().__init__(Reason.SETUP, detail, fenced(checked.tail))
        self.checked = checked


def may_go_online(jobs: Iterable[Job]) -> bool:
    """Whether setup may fetch what these jobs have changed in the manifests: each must have had `Network`."""
    changers = [job for job in jobs if manifests(job.files)]
    return bool(changers) and all(job.hosts for job in changers)


@dataclass
class Setups:
    bench: Workbench
    checkout: Checkout
    patient: bool  # nobody is waiting, so a setup that fails with the network is tried again
    may_go_online: Callable[[], bool]
    tell: Callable[[str], None]
    tell_once: Callable[[str], None]

    def __post_init__(self) -> None:
        self._repo, self._folder = self.bench.repo, self.bench.folder
        self._files = self.checkout.files_in(self._folder)
        self._known_downloads: dict[str, Downloads] = {}

    def build(self, commit: str) -> None:
        """A fresh copy at `commit`, as setup leaves it. Raises NotAccepted if setup fails."""
        if not self._repo.setup:
            folders.remove(self._folder)
            return self._check_out(commit)
        base = self._base_of(commit)
        if self.patient:  # else somebody wants to see whether the real thing works
            self._download(base)
        if commit == base:
            if self._ready(base).exists() or not self._from_downloads(base):
                self._from_base(base, base)
            return None
        changed = self._manifests_between(base, commit)
        online = bool(changed) and self.may_go_online()
        way = self._way(base)
        if way == "idle" or (way == "never" and not online):
            self.tell_once(_CANNOT_KNOW.format(repo=self._repo.name, why=_WHY_NOT[way]))
        if way == "never" and not online:
            if changed:
                self.tell(
                    f"{changed[0]} changed, but setup cannot run offline, so the base's packages were used."
                )
            return self._from_base(base, commit)
        if way == "anew":
            self._from_caches(base, commit)
        else:
            self._from_base(base, commit)
        again = self._set_up("resetup", online)
        if online and not again.passed and self._waited_for_the_network(again):
            again = self._set_up("resetup", online)
        if again.passed:
            return None
        if not changed:
            raise BrokeSetup(Checked(False, commit, Check(self._repo.setup), again.tail, again.seconds))
        how = "" if online else ", with no network since no order that changed it has `Network`"
        raise TurnedDown(
            Reason.SETUP, f"Setup fails now that {changed[0]} has changed{how}.", fenced(again.tail)
        )

    def _base_of(self, commit: str) -> str:
        """The person's commit to set up on: an earlier one, if `commit` lacks their latest dependencies."""
        base = self.checkout.base
        fork = self.checkout.objects.merge_base(base, commit)
        return fork if fork and fork != base and self._manifests_between(fork, base) else base

    def _manifests_between(self, old: str, new: str) -> list[str]:
        return manifests([entry.path for entry in self.checkout.objects.differences(old, new)])

    def stamp(self, commit: str) -> str:
        """Names what tonight's setup makes of `commit`."""
        recipe = repr((commit, self._repo, clock.tonight()))
        return hashlib.sha256(recipe.encode()).hexdigest()[:16]

    def _ready(self, base: str) -> Path:
        """What setup made of `base` with the network: kept for the night, unless the downloads suffice."""
        return self.bench.beside("ready") / self.stamp(base)

    def _made_ready(self, base: str) -> Path:
        """Making it uses the folder. Raises SetupFailed."""
        if not self._ready(base).exists():
            self._set_up_online(base, self._downloads(base).cache if self.patient else None)
            self._keep_as_ready(base)
        return self._ready(base)

    def _keep_as_ready(self, base: str) -> None:
        folders.remove((ready := self._ready(base)).parent)
        ready.parent.mkdir()
        self._folder.rename(ready)

    def _downloads(self, base: str) -> Downloads:
        if base not in self._known_downloads:
            repo, listing = self._repo, self.checkout.objects.listing(base)
            files = [(path, listing[path]) for path in manifests(list(listing))]
            recipe = (repo.name, repo.setup, repo.env, files)
            self._known_downloads[base] = Downloads.of(self.bench.workspace, recipe)
        return self._known_downloads[base]

    def _download(self, base: str) -> None:
        """Unless another slot or an earlier night has."""
        with (downloads := self._downloads(base)).alone(self.bench.watch):
            if not downloads.note():
                self._set_up_online(base)
                self._keep_wheels(self._folder)
                downloads.keep(self._folder / "cache", self._made(self._folder))
                self._keep_as_ready(base)

    def _from_downloads(self, base: str) -> bool:
        """Set `base` up from the kept downloads alone. False if they will not do."""
        if not (self.patient and (note := (downloads := self._downloads(base)).note()) and note.suffices):
            return False
        self._with_cache(base, downloads.cache)
        if self._set_up("resetup", False).passed and self._made(self._folder).issuperset(note.made):
            downloads.suffice_for(self.stamp(base))
            return True
        downloads.fall_short(note)
        return False

    def _set_up_online(self, base: str, cache: Path | None = None) -> None:
        """A registry fails now and then, and not every tool says so. So any failure earns a second try."""

        def once(cache: Path | None = None) -> Ran:
            self._with_cache(base, cache)
            return self._set_up("setup", True)

        ran = once(cache)  # the other tries go without, in case it is the cache that is at fault
        if self.patient and not ran.passed and not ran.partial:
            ran = once()
        if not ran.passed and self._waited_for_the_network(ran):
            ran = once()
        if not ran.passed:
            raise SetupFailed(f"Setup ({code(self._repo.setup)}) failed: {one_line(ran.tail[-400:], 400)}")

    def _waited_for_the_network(self, failed: Ran) -> bool:
        """Give a registry a moment, if the output blames one."""
        if not self.patient or not _NETWORK_TROUBLE.search(failed.tail):
            return False
        until = time.monotonic() + _PAUSE_SECONDS
        while time.monotonic() < until and not self.bench.watch():
            time.sleep(0.1)
        return True

    def _way(self, base: str) -> Way:
        """Found once, by trying on `base`, so that a failure on any other commit is that commit's fault."""
        known = self._ready(base).with_suffix(".way")
        if not known.exists():
            sufficed = self.patient and self._downloads(base).sufficed_for(self.stamp(base))
            if sufficed or self._from_downloads(base):
                folders.discard(self._ready(base).parent)
                return "anew"
            self._made_ready(base)
            write_whole(known, self._try_ways(base))
        return cast(Way, known.read_text())

    def _try_ways(self, base: str) -> Way:
        self._from_caches(base, base)
        # A setup may pass although a download failed.
        passed = self._set_up("resetup", False).passed
        if passed and self._made(self._ready(base)) <= self._made(self._folder):
            return "anew"
        self._from_base(base, base)
        before = self._last_written()
        if not self._set_up("resetup", False).passed:
            return "never"
        return "idle" if self._last_written() == before else "over"

    def _made(self, folder: Path) -> set[str]:
        """The files that setup made there, but for those that differ from run to run."""
        untracked = self.checkout.files_in(folder).untracked()
        return {path for path in untracked if not _INCIDENTAL.search(path)}

    def _last_written(self) -> dict[str, int]:
        return {path: (self.bench.path / path).lstat().st_mtime_ns for path in self._made(self._folder)}

    def _from_caches(self, base: str, commit: str) -> None:
        """A clone with nothing of the base's setup but its caches."""
        if (ready := self._ready(base)).exists():
            self._with_cache(commit, ready / "cache")
            self._keep_wheels(ready)
        else:
            self._with_cache(commit, self._downloads(base).cache)

    def _with_cache(self, commit: str, cache: Path | None) -> None:
        folders.remove(self._folder)
        self._check_out(commit)
        if cache:
            folders.duplicate(cache, self._folder / "cache")

    def _keep_wheels(self, source: Path) -> None:
        """Put what pip installed in the copy under `source` into our own cache."""
        made = self.checkout.files_in(source).untracked()
        records = (source / "copy" / path for path in made if path.endswith("/RECORD"))
        wheels.keep(source / "copy", records, self._folder / "cache")

    def _from_base(self, base: str, commit: str) -> None:
        """What setup made of `base`, with the tracked files of `commit`.

        uv builds the project again here, since it goes by change times, which no duplicate keeps.
        """
        ready = self._made_ready(base)
        folders.remove(self._folder)
        folders.duplicate(ready, self._folder)
        if commit != base:
            self._files.move_to(commit)
        self._add_from_checkout()

    def _check_out(self, commit: str) -> None:
        self._files.clone(commit, self.checkout.landmarks)
        self._add_from_checkout()

    def _set_up(self, purpose: Purpose, online: bool) -> Ran:
        minutes = self.bench.charter.setup_timeout_minutes
        return self.bench.run(
            purpose, self._repo.setup, minutes, purpose=purpose, hosts=("any",) if online else ()
        )

    def _add_from_checkout(self) -> None:
        for remark in self.checkout.add_to(self._files):
            self.tell(remark)
