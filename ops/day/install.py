"""The plugin and the status line in an account's config folder: putting them in, taking them out, drift.

Claude Code loads a plugin that lies in its `skills/` folder, so the plugin is one link there.
"""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from ops.agents import AGENTS
from ops.agents.claude import interactive, settings
from ops.day import plugin, store
from pm.book.schema import Charter
from pm.errors import NightError
from pm.files import from_home, write_whole
from pm.places import day_path
from pm.quota.candidates import accounts_of

STATUS_LINE = {"type": "command", "command": "night statusline", "refreshInterval": 30}
_NAME = "night-orders"
_LINKED = f"{_NAME}@skills-dir"
_KEY = "statusLine"
_NO_SETTINGS = "{\n}\n"
_BEFORE_A_KEY = re.compile(r'\s*?(,?)(\s*)(?=")')
_COLON = re.compile(r"\s*:\s*")


class _Record(msgspec.Struct):
    folders: list[str] = []
    # The status line that a settings file had, as written; empty if it had none.
    replaced: dict[str, str] = {}


@dataclass(frozen=True)
class Change:
    path: Path
    before: str | None
    after: str | None


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # what stays as it is, and why
    steps: list[Callable[[], object]] = field(default_factory=list)

    def carry_out(self) -> None:
        for step in self.steps:
            step()


def folders_of(charter: Charter) -> list[Path]:
    found = (interactive.folder(each) for each in accounts_of(charter) if AGENTS[each.agent].CLI.by_day)
    return list(dict.fromkeys(folder.resolve() for folder in found))


def installing(charter: Charter, *, replace_status_line: bool) -> Plan:
    plan, record, folders = Plan(), _record(), folders_of(charter)
    record.folders = list(dict.fromkeys([*record.folders, *map(str, folders)]))
    plan.steps += [plugin.folder, partial(_save, record)]  # first, so that a half-done install can be undone
    for link, folder in {_link(folder): folder for folder in folders}.items():
        if _is_from_a_marketplace(folder):
            plan.left.append(
                f"{from_home(folder)} has the plugin from a marketplace. Update it with `/plugin`."
            )
        elif os.path.lexists(link) and not _is_ours(link):
            plan.left.append(f"{from_home(link)} is in the plugin's place. Move it away to get the plugin.")
        elif not _is_ours(link):
            plan.changes.append(Change(link, None, f"a link to {from_home(Path(day_path('plugin')))}"))
            plan.steps.append(partial(_make_link, link))
    for file in dict.fromkeys(map(_settings_file, folders)):
        if has_status_line(file):
            continue
        theirs = _status_line_in(file)
        if theirs and not replace_status_line:
            record.replaced.pop(str(file), None)
            plan.left.append(
                f"{from_home(file)} keeps its own status line, so your limits reach the night only from "
                "`night day`. To replace it, add --replace-statusline."
            )
            continue
        record.replaced[str(file)] = theirs
        plan.changes.append(Change(file, _shown(theirs), _shown(json.dumps(STATUS_LINE))))
        plan.steps.append(partial(_set_status_line, file, json.dumps(STATUS_LINE)))
    return plan


def uninstalling(charter: Charter) -> Plan:
    """Also from the folders of accounts that have left the charter."""
    plan, record = Plan(), _record()
    folders = [*map(Path, record.folders), *folders_of(charter)]
    for link in filter(_is_ours, dict.fromkeys(map(_link, folders))):
        plan.changes.append(Change(link, f"a link to {from_home(link.readlink())}", None))
        plan.steps.append(partial(_remove_link, link))
    for file in dict.fromkeys(map(_settings_file, folders)):
        if has_status_line(file):
            earlier = record.replaced.get(str(file), "")
            plan.changes.append(Change(file, _shown(_status_line_in(file)), _shown(earlier)))
            plan.steps.append(partial(_set_status_line, file, earlier))
        elif str(file) in record.replaced and _status_line_in(file):
            plan.left.append(f"{from_home(file)} has had another status line since, which stays.")
    plan.steps.append(partial(store.remove, day_path("installed.json")))
    return plan


def is_installed(charter: Charter) -> bool:
    return bool(_record().folders) or any(_is_ours(_link(folder)) for folder in folders_of(charter))


def drift(charter: Charter) -> Iterator[str]:
    """How things differ from what `installing` left, each with its fix."""
    record, again = _record(), "Run `night day install`."
    if not plugin.is_current():
        yield f"The installed plugin is not this release's. {again}"
    for name in ("night", "night-hook"):
        if not shutil.which(name):
            yield f"`{name}` is not on PATH, where the plugin looks for it. Add its folder to PATH."
    for folder in folders_of(charter):
        file = _settings_file(folder)
        try:
            written = settings.read(file)
        except NightError as error:
            yield str(error)
            continue
        if not _is_ours(_link(folder)) and not _is_from_a_marketplace(folder):
            yield f"{from_home(folder)} lacks the plugin. {again}"
        elif _switches(folder).get(_LINKED) is False:
            yield f"{from_home(file)} disables the plugin. Enable it with `/plugin`."
        if written.get("disableAllHooks"):
            yield f"{from_home(file)} has `disableAllHooks`, so no hook runs. Take that out."
        if str(file) in record.replaced and not has_status_line(file):
            yield f"{from_home(file)} no longer has the status line. {again}"


def has_plugin(folder: Path) -> bool:
    """Whether Claude Code loads this release's there by itself."""
    enabled = _switches(folder).get(_LINKED) is not False
    return _is_ours(_link(folder)) and enabled and not _is_from_a_marketplace(folder)


def _is_from_a_marketplace(folder: Path) -> bool:
    """Such a copy outranks a link of the same name."""
    return any(
        on and name != _LINKED and name.startswith(f"{_NAME}@") for name, on in _switches(folder).items()
    )


def _switches(folder: Path) -> dict[str, object]:
    found = settings.readable(file := _settings_file(folder)).get(file, {}).get("enabledPlugins")
    return found if isinstance(found, dict) else {}


def has_status_line(file: Path) -> bool:
    found = settings.read(file).get(_KEY)
    return isinstance(found, dict) and found.get("command") == STATUS_LINE["command"]


def _link(folder: Path) -> Path:
    return (folder / "skills").resolve() / _NAME


def _settings_file(folder: Path) -> Path:
    return (folder / "settings.json").resolve()


def _is_ours(link: Path) -> bool:
    return link.is_symlink() and str(link.readlink()) == day_path("plugin")


def _make_link(link: Path) -> None:
    link.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(day_path("plugin"))


def _remove_link(link: Path) -> None:
    link.unlink()
    with contextlib.suppress(OSError):  # unless it has other skills
        link.parent.rmdir()


def _record() -> _Record:
    try:
        return msgspec.json.decode(store.read(day_path("installed.json")), type=_Record)
    except msgspec.DecodeError:
        return _Record()


def _save(record: _Record) -> None:
    store.write(day_path("installed.json"), msgspec.json.encode(record).decode())


def _shown(status_line: str) -> str | None:
    return f'"{_KEY}": {json.dumps(json.loads(status_line), ensure_ascii=False)}' if status_line else None


def _text(file: Path) -> str:
    if not settings.read(file) and not (file.exists() and file.read_bytes().strip()):
        return _NO_SETTINGS
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        raise NightError(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from None


def _members(text: str) -> Iterator[tuple[str, re.Match[str], int, int]]:
    """Each key of a JSON object, with what stands before it and where its value starts and ends."""
    decoder, at = json.JSONDecoder(), text.index("{") + 1
    while lead := _BEFORE_A_KEY.match(text, at):
        key, after = decoder.raw_decode(text, lead.end())
        start = next(_COLON.finditer(text, after)).end()
        at = decoder.raw_decode(text, start)[1]
        yield key, lead, start, at


def _status_line_in(file: Path) -> str:
    text = _text(file)
    written = {key: text[start:end] for key, _, start, end in _members(text)}.get(_KEY, "")
    return "" if written == "null" else written


def _set_status_line(file: Path, value: str) -> None:
    """Every other byte stays, since people keep this file with their dot-files. No value removes it."""
    text = _text(file)
    members = list(_members(text))
    if own := {member[0]: member for member in members}.get(_KEY):
        _, lead, start, end = own
        rest = text[end:] if value or lead[1] else re.sub(r"^\s*,", "", text[end:])
        text = text[: start if value else lead.start()] + value + rest
    elif value:
        gap, at = ("," + members[-1][1][2], members[-1][3]) if members else ("\n  ", text.index("{") + 1)
        text = f'{text[:at]}{gap}"{_KEY}": {value}{text[at:]}'
    file.unlink(missing_ok=True) if text == _NO_SETTINGS else write_whole(file, text)
