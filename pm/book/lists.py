"""The charter's lists of records (repositories, their services, accounts), as a list or as a mapping."""

from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from pm.book import values
from pm.book.dials import find, specs, squeezed
from pm.book.form import Form
from pm.book.schema import Charter, Repo
from pm.book.source import Setting, Source
from pm.text import one_line


def read(setting: Setting, record: type[Struct], source: Source, root: Path) -> list[Any]:
    """The records under `setting`. One that has an error is left out."""
    identity = record.__struct_fields__[0]
    entries = setting.children
    if text := values.bare(setting).strip("[]{}"):
        entries = [Setting("", item.strip(), setting.line) for item in text.split(",")] + entries
    elif not any(map(_is_name, entries)) and any(e.text and find(e.label, specs(record)) for e in entries):
        entries = [Setting("", "", setting.line, entries)]  # one record, whose name was left out
    found: dict[str, Any] = {}
    for entry in entries:
        name, dials = _named(entry, record)
        filled = _fill(dials, record, source, root)
        if not name and "path" in filled:
            name = filled["path"].name
        missing = [f.name for f in structs.fields(record)[1:] if f.required and f.name not in filled]
        if not name or not name.isprintable():
            source.error(entry.line, f"This entry of `{setting.label}` has no {identity}. Give it one.")
        elif missing:
            source.error(entry.line, f"`{one_line(name)}` has no `{missing[0]}`. Give it one.")
        elif name.casefold() in found:
            source.error(entry.line, f"`{name}` is in `{setting.label}` twice. Give each its own {identity}.")
        elif filled.get("pool") and filled.get("client"):
            source.error(entry.line, f"`{name}` is both in the pool and a client's. Keep `pool` or `client`.")
        elif filled.get("base") in ("HEAD", "@"):
            source.error(entry.line, f"The base of `{name}` would be whatever is checked out. Name a branch.")
        else:
            found[name.casefold()] = record(**{identity: name}, **filled)
    return list(found.values())


def _is_name(setting: Setting) -> bool:
    return squeezed(setting.label) in ("id", "name")


def _named(entry: Setting, record: type[Struct]) -> tuple[str, list[Setting]]:
    """An entry's name, if it states one, and its dials."""
    if not entry.label and entry.children and not entry.text:
        head = entry.children[0]
        if not find(head.label, specs(record)) and not _is_name(head):
            entry = Setting(head.label, head.text, head.line, head.children + entry.children[1:], head.quoted)
    own = Setting(entry.label, entry.text, entry.line, quoted=entry.quoted)
    dials = [own, *entry.children] if _is_name(entry) and entry.text else entry.children
    if named := next(filter(_is_name, dials), None):
        return values.unwrapped(values.bare(named)), [dial for dial in dials if dial is not named]
    if not values.bare(own):
        return entry.label, dials
    if not entry.label and (record is not Repo or any(squeezed(dial.label) == "path" for dial in dials)):
        return values.unwrapped(values.bare(own)), dials
    own.label = next(name for name in specs(record) if name != "agent")  # `app: ~/code/app` is its first dial
    return entry.label, [own, *dials]


def _group(setting: Setting, record: type[Struct], source: Source, root: Path) -> Struct | None:
    if values.bare(setting):  # not quoted, since it may be a token
        names = ", ".join(f"`{name}`" for name in specs(record))
        source.error(setting.line, f"`{setting.label}` takes no value of its own. Put {names} under it.")
    if not setting.children:
        return None
    filled = _fill(setting.children, record, source, root)
    if missing := [f.name for f in structs.fields(record) if f.required and f.name not in filled]:
        source.error(setting.line, f"`{setting.label}` has no `{missing[0]}`. Give it one.")
        return None
    return record(**filled)


def _fill(dials: list[Setting], record: type[Struct], source: Source, root: Path) -> dict[str, Any]:
    form = Form(specs(record), source)
    for dial in dials:
        spec = find(dial.label, form.specs)
        if spec and spec.record:
            form.values[spec.name] = (*form.values.get(spec.name, ()), *read(dial, spec.record, source, root))
        elif spec and spec.group:
            form.values[spec.name] = _group(dial, spec.group, source, root)
        else:
            form.fill([dial], elsewhere=specs(Charter).values())
    for name, value in list(form.values.items()):
        if isinstance(value, Path):
            try:
                form.values[name] = (root / value.expanduser()).resolve()
            except (RuntimeError, OSError, ValueError):
                source.error(form.lines[name], f"`{value}` leads nowhere. Write the whole path.")
    return form.values
