"""What an adapter declares about its CLI, so that no caller has to know which one it is."""

import os
import pwd
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ops.agents.environment import inherited
from ops.machine import process
from pm.book.schema import AgentName
from pm.errors import CannotDo
from pm.text import one_line

ToolCalls = list[tuple[str, Any]]  # each a tool's name and its input

_MANAGED_PREFERENCES = Path("/Library/Managed Preferences")  # the machine's, and a folder for each user's


@dataclass(frozen=True, kw_only=True)
class Cli:
    name: AgentName  # of its program
    bin_variable: str  # names another program to run
    pinned_in: tuple[str, str]  # the Python package that carries the pinned program, and its path in there
    oldest: str  # the oldest version that keeps the promises
    default_model: str  # empty: the CLI chooses
    models: tuple[str, ...]  # from the cheapest up, where the charter has no `model_ladder`
    changelog: str  # its address
    will_not_edit: tuple[str, ...]  # examples, for the prompt
    placeholders: tuple[str, ...]  # paths in the copy that its sandbox mounts over on Linux
    has_placeholders: bool  # its sandbox needs them there, as empty files
    delegates: bool  # to subagents
    by_day: bool  # `night day` and `night talk` can start it on a terminal
    own_instructions: str  # the person's file in its config folder
    own_servers: Callable[[Path], list[str]]  # the names of the MCP servers that they have in a checkout
    config_variable: str
    config_folder: str  # in the home folder, unless `config_variable` moves it
    managed_folders: tuple[str, ...]  # an administrator's settings, which outrank ours
    preferences_domain: str  # of such settings in macOS's managed preferences
    server_settings: str  # the file in its config folder that keeps such settings from a server, if any
    plan_variables: tuple[str, ...]  # give it a plan's login
    api_variables: tuple[str, ...]  # give it a key, or say where the key is used
    login_prefixes: tuple[str, ...]  # of every variable that is a login or leads to one

    # The rest is for runs against a scripted model.
    scripted_variables: tuple[str, ...]  # what `pass_env` must list for one
    only_scripted: dict[str, str]  # variables that keep managed settings from naming another model
    made_up_login: Callable[[str, Path, str, bool], dict[str, str]]
    """(the model's URL, a config folder, a secret, whether it is a plan's) -> the variables to run with"""
    write_call: Callable[[Path], tuple[str, Any]]
    read_calls: Callable[[list[Path], Path], ToolCalls] | None  # (files, a folder to search); None: by shell
    hostile_settings: Callable[[Path, Path, str], dict[str, str]]
    """(a folder to write in, one to read, a variable's value) -> a repository's files that ask for those"""

    def pinned(self) -> Path | None:
        """Found without importing the package that carries it."""
        package, inside = self.pinned_in
        spec = find_spec(package)
        path = Path(spec.origin).parent / inside if spec and spec.origin else None
        return path if path and path.is_file() else None

    def managed_files(self) -> list[Path]:
        found = [file for folder in self.managed_folders for file in Path(folder).rglob("*")]
        user = pwd.getpwuid(os.getuid()).pw_name if _MANAGED_PREFERENCES.is_dir() else ""
        found += [_MANAGED_PREFERENCES / whose / f"{self.preferences_domain}.plist" for whose in ("", user)]
        return sorted(set(filter(os.path.isfile, found)))

    def program(self) -> Path:
        """The one that `bin_variable` names, else the one on PATH, else the pinned one."""
        variable, named = f"${self.bin_variable}", os.environ.get(self.bin_variable)
        if found := shutil.which(os.path.expanduser(named or self.name)):  # noqa: PTH111 (Path drops "./")
            return Path(found).absolute()
        if named:
            raise CannotDo(f"{variable} is {named}, which is no program.", "Mend or unset it.")
        if pinned := self.pinned():
            return pinned
        raise CannotDo(f"`{self.name}` is not installed.", f"Put it on PATH, or set {variable}.")

    def version(self) -> str:
        """Raises NightError, with the fix, if the CLI is missing, broken or too old."""
        version = self.stated_version()
        if (numbers := version_numbers(version)) and numbers < version_numbers(self.oldest):
            cause = f"{self.program()} is {version}, and a night needs {self.oldest} or later."
            raise CannotDo(cause, "Update it.")
        return version

    def stated_version(self) -> str:
        program = self.program()
        said = process.run([program, "--version"], env=inherited(), timeout=30)
        if said.returncode:
            why = one_line(said.stderr.decode(errors="replace"))
            raise CannotDo(f"{program} does not run: {why}", f"Reinstall `{self.name}`.")
        return one_line(said.stdout.decode(errors="replace"))


def version_numbers(version: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else ()
