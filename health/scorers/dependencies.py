"""The rule on a diff that adds a dependency. A new version of one that was there is not new."""

import re
from collections.abc import Callable, Iterator

from health.findings import Finding, Rule
from health.scorers.asked import Asked, warning
from health.scorers.patch import DiffLine, FileDiff, Search
from health.scorers.suites import is_data

NEW_DEPENDENCY = Rule("new-dependency", "A package is a stranger's code that runs as you from now on.")

_NAME = r"[A-Za-z0-9][\w.-]*"
_PINNED = rf"({_NAME})(?:\[.*?\])? *(?:[<>=~!]=|[<>] *\d|@ )"
_SECTION = re.compile(r"""\s*(?:(\[.+\])\s*$|["']?([\w-]+)["']? *[=:] *[\[{])""")
_LISTS_PACKAGES = re.compile(r"dependencies|\[dependency-groups|require(s|-dev)?$|packages\]", re.IGNORECASE)
_OWN = re.compile(
    r"""^\s*(?:"name":|name =) *"([^"]+)"|^module (\S+)|(\S+)(?: v\S+)? => \.{1,2}/"""
    rf"""|^({_NAME}) *= *\{{.*\b(?:path|workspace) *=|gem ["']({_NAME})["'].*\bpath\b"""
    rf"""|(?:^|["'])({_NAME})(?:\[[\w, -]*\])? @ file:"""
)
# Keys that look like a package and its version.
_METADATA = re.compile(
    r"(.*[-_])?version|edition|resolver|opt-level|python|requires-python|node|npm|pnpm|yarn|vscode"
)

# From a line and the table or list that it is in ("" if none is known), the packages it names.
_Reader = Callable[[str, str], list[str]]


def new_dependencies(files: list[FileDiff], asked: Asked, search: Search) -> Iterator[Finding]:
    manifests = [(file, reader) for file in files if (reader := _reader(file.path))]
    known = {name for file, _ in manifests for line in file.side("+") for name in _own(line.text)}
    known |= {_normal(name) for file, reader in manifests for _, name in _packages(file, "-", reader)}
    indirect = (text for file, _ in manifests for text in file.changed("-") if text.endswith("// indirect"))
    known |= {_normal(text.split()[-4]) for text in indirect if len(text.split()) >= 4}
    added = [
        (file, name, line.text)
        for file, reader in manifests
        for line, name in _packages(file, "+", reader)
        if line.sign == "+" and _normal(name) not in known
    ]
    for path, text in search([name for _, name, _ in added]) if added else ():
        if reader := _reader(path):  # another part of the repository has it already, or is it
            known |= {*map(_normal, reader(text, "")), *_own(text)}
    for file, _ in manifests:
        new = {name: text for at, name, text in added if at is file and _normal(name) not in known}
        for wanted in (False, True):
            if names := [name for name in new if asked.names_package(name) == wanted]:
                message = f"Added a dependency on {', '.join(names)} in {file.path}."
                yield warning(NEW_DEPENDENCY, message, f"{file.path}: +{new[names[0]]}", wanted=wanted)


def _own(text: str) -> list[str]:
    """The packages that a line says are the repository's own."""
    return [_normal(name) for found in _OWN.findall(text) for name in found if name]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", re.sub(r"/v\d+$", "", name.lower().removeprefix("@types/")))


def _packages(file: FileDiff, sign: str, reader: _Reader) -> Iterator[tuple[DiffLine, str]]:
    table = inner = ""
    for line in file.side(sign):
        if line.text.lstrip().startswith(("#", "//")):
            continue
        opened = _SECTION.match(line.text)
        if opened and opened[1]:
            table, inner = opened[1], ""
        elif opened and not re.search(r"= *\{", line.text):
            inner = opened[2]
        elif re.match(r"[\w-]+ *=", line.text):
            inner = ""
        for name in reader(line.text, table + inner):
            yield line, name
        if line.text.rstrip(", ").endswith(("]", "}")):
            inner = ""


def _reader(path: str) -> _Reader | None:
    name = path.rpartition("/")[2]
    if is_data(path):
        return None
    if re.search(r"(^|/)([\w-]*requirements[\w.-]*|requirements/[\w.-]+)\.(txt|in)$", path):
        return lambda text, _: re.findall(rf"^({_NAME})\s*(?:$|[\[<>=~!@;#])", text)
    return {
        "package.json": _json,
        "composer.json": _json,
        "pyproject.toml": _toml,
        "Cargo.toml": _toml,
        "Pipfile": _toml,
        "setup.py": _toml,
        "go.mod": lambda text, _: re.findall(r"^(?:require)?\s+([\w.-]+\.\w+/\S+) v\S+\s*$", text),
        "Gemfile": lambda text, _: re.findall(r"""^\s*gem ["']([\w.-]+)""", text),
    }.get(name)


def _json(text: str, section: str) -> list[str]:
    if section and not _LISTS_PACKAGES.search(section):
        return []
    names = re.findall(r'"([@\w./-]+)": *"(?:[\^~<>=]*\d|\*"|latest"|npm:|git\+|github:)', text)
    return [name for name in names if section or not _METADATA.fullmatch(name)]


def _toml(text: str, section: str) -> list[str]:
    listed = bool(_LISTS_PACKAGES.search(section))
    if table := re.match(r"\[.*dependencies\.([\w-]+)\]", text):
        return [table[1]]
    if keyed := re.match(rf"""({_NAME}) *= *(["'][\^~<>=]*[\d*]|\{{.*\b(version|git) *=)""", text):
        return [keyed[1]] if (listed or not section) and not _METADATA.fullmatch(keyed[1]) else []
    strings = [found[1] for found in re.findall(r"""(["'])(.*?)\1""", text.partition(" #")[0])]
    in_list = "[" in text.partition("=")[2] or text.lstrip().startswith(("'", '"'))
    pattern = rf"{_PINNED}|({_NAME})(?:\[.*?\])? *(?:;|$)" if listed else _PINNED
    found = [re.match(pattern, string) for string in strings if in_list and "{" not in text]
    return [match[match.lastindex or 1] for match in found if match]
