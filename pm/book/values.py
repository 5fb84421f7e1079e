"""What a person typed after a label, as the type that its dial has. Nothing ambiguous is guessed."""

import re
from collections.abc import Callable
from datetime import date, time
from pathlib import Path, PurePosixPath
from typing import Any, Literal, get_args, get_origin

from pm.book import times
from pm.book.dials import Spec
from pm.book.schema import Cadence, Hours, ValueKind
from pm.book.source import Setting
from pm.roles import roles

YES = {"yes", "y", "on", "true", "1"}
NO = {"no", "n", "off", "false", "0"}
_NOTHING = {"none", "off", "no", "false", "nothing", "n/a", "-", "—"}
_OTHER_CHOICES = {
    "planner": dict.fromkeys(YES, "rules"),
    "failover": dict.fromkeys(YES, "auto"),
    "changes": dict.fromkeys(YES, "some") | dict.fromkeys(NO, "none"),
}
_UNITS = {
    "usd|budget": r"(?:us)?\$|usd|dollars?",
    "percent": r"%|percent",
    "minutes": r"minutes?|mins?|m",
    "_mb": r"mi?b",
    "days": r"days?|d",
}
_QUOTED = r"""``.+?``|`[^`]*`|"[^"]*"|'[^']*'"""
_SHELL_QUOTING = re.compile(r"""(\\.)|"(?:\\.|[^"\\])*"|'[^']*'|(?<!\S)#.*""")
_LINK = re.compile(r"(?<![^\s,;])(?:\[\[([^][|]+)(?:\|[^][]*)?\]\]|\[([^][]+)\]\([^()\s]*\))(?![^\s,;])")
_HOST = re.compile(r"(?:(?:\*\.)?(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{1,63}|localhost)")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def parse(setting: Setting, spec: Spec) -> Any:
    """None when it is blank. A ValueError's text is the fix."""
    kind = spec.dial.kind
    if kind == "text":
        return _sentences(setting) or None
    if kind == "issue":
        return _issue(setting.text)
    if get_origin(spec.type) is dict:
        return _variables(setting) or None
    if get_origin(spec.type) is tuple:
        return _items(setting, kind, spec.default)
    if len(setting.children) > 1 or (setting.children and bare(setting)):
        raise ValueError("Give one value, on the line of its label.")
    setting = _one_value(setting)
    text = bare(setting)
    if kind == "command":
        if text.lower() in ("", "none", "n/a"):
            return None
        command = _command(text)
        _refuse_typography(command, in_markdown=_is_plain_markdown(setting, command))
        return command or None
    text = unwrapped(text)
    if not text:
        return None
    if spec.type in (str, Path) and spec.name != "role":
        return None if kind == "url" and text.lower() in _NOTHING else spec.type(_checked(text, kind))
    text = text.lower()
    if spec.type is not Hours:  # a remark may follow, after a dash or in brackets
        text = re.split(r"\s+[—–(]|\s+--?\s+(?=[^\W\d])", " ".join(text.split()))[0]
    text = unwrapped(text.strip("*").removesuffix("."))
    unset = {"any", "always"} if spec.type is Hours else _NOTHING
    if spec.optional and text in unset and spec.type is not float:
        return None
    if spec.name == "role":  # a choice too, among the files in agents/
        return None if text in _NOTHING else _choice(text, spec)
    if get_origin(spec.type) is Literal:
        return _choice(text, spec)
    return _number(text, spec) if spec.type in (int, float) else _READERS[spec.type](text)


def may_be_escaped(setting: Setting, command: str) -> bool:
    """Whether a backslash in it may be a notes app's, which hides it, and not meant for the shell."""
    # A pattern for `find` or `grep` needs its backslash, whoever put it there; an unquoted `\_` is `_`.
    unquoted = re.sub(
        r"(?:-i?(?:name|path|wholename)\s+|--(?:in|ex)clude[\w-]*[= ])\S+", "", _unquoted(command)
    )
    quoted = "".join(match[0] for match in _SHELL_QUOTING.finditer(command) if not match[1])
    escaped = re.search(r"\\[][*&|<>#!~`]", unquoted) or "\\_" in quoted
    return bool(escaped) and _is_plain_markdown(_one_value(setting), command)


def _one_value(setting: Setting) -> Setting:
    return Setting("", setting.children[0].written, setting.line) if setting.children else setting


def bare(setting: Setting) -> str:
    """Its text without `# comments`. As in a shell, a `#` between quotes or inside a word starts none."""
    if setting.quoted or setting.text.startswith(("```", "~~~")):
        return setting.text
    lines = (
        re.sub(rf"({_QUOTED}|\\.)|(?:^|\s)#.*", lambda match: match[1] or "", line).strip()
        for line in setting.text.split("\n")
    )
    return re.sub(r"(?<!\\)\n", " ", "\n".join(filter(None, lines)))  # a shell's `\` keeps its newline


def unwrapped(text: str) -> str:
    return text[1:-1].strip() if re.fullmatch(rf"{_QUOTED}|“[^”]*”|‘[^’]*’", text) else text


def _sentences(setting: Setting) -> str:
    text = setting.text if setting.quoted else re.sub(r"(?:^|(?<=\S) {2,})# .*", "", setting.text)
    own = text if setting.quoted else " ".join(text.split("\n"))
    below = (
        "- " + _sentences(Setting("", child.written, child.line, child.children))
        for child in setting.children
    )
    return "\n".join([own, *below]).strip()


def _issue(text: str) -> str | None:
    """A `#` before a digit starts no comment. Other words are a note, as in `Issue: it crashes`."""
    text = unwrapped(re.sub(r"(?:^|\s)#(?!\d).*", "", text).strip())
    found = re.fullmatch(r"(?:#|([A-Za-z][A-Za-z0-9]*-))?([1-9][0-9]{0,8})", text)
    return f"{(found[1] or '#').upper()}{found[2]}" if found else None


def _command(text: str) -> str:
    if fenced := re.fullmatch(r"(```+|~~~+)[^\n`]*\n(.*)\n\s*\1", text, re.DOTALL):
        return fenced[2].strip()
    if whole := re.fullmatch(r"(`+)(?!`)((?:(?!\1).)*)\1\.?", text, re.DOTALL):
        return whole[2].strip()
    if text.startswith("`"):  # the shell would run what is between them, and then its output
        raise ValueError("Put the whole command, and nothing else, in one pair of backticks.")
    return text


def _is_plain_markdown(setting: Setting, command: str) -> bool:
    return command == bare(setting) and not (setting.quoted or setting.yaml)


def _unquoted(command: str) -> str:
    return _SHELL_QUOTING.sub(lambda match: match[1] or "_", command)


def _refuse_typography(command: str, *, in_markdown: bool) -> None:
    """A shell takes what an editor put there for letters, so `! grep -q “TODO” a.py` would always pass."""
    unquoted = _unquoted(command)
    if re.search("[“”„‟‘’‚«»′″]", unquoted):
        raise ValueError("A shell does not take curly quotes for quotes. Type straight ones.")
    if re.search(r"(?<!\S)-?[\u2010-\u2015\u2212]", unquoted):
        raise ValueError("A shell does not take a long dash for a hyphen. Type `-` or `--`.")
    if re.search(r"/…|\w…\w", unquoted):
        raise ValueError("A shell does not take `…` for three dots. Type `...`.")
    if re.search(r"[\xa0\u2000-\u200a\u202f\u205f\u3000]", unquoted):
        raise ValueError("It holds a space that a shell takes for a letter. Type the spaces again.")
    if in_markdown and re.search(r"\]\(\w+:", unquoted):
        raise ValueError("An editor has made a link of a part of it. Put it in backticks, without the link.")
    if in_markdown and re.search(r"\\&\\&|&(?:amp|lt|gt|quot|apos|nbsp|#\w+);", unquoted):
        raise ValueError("An editor may have escaped it. Put it in backticks, as the shell should get it.")
    if in_markdown and re.search(r"(?<!\S)~~\S.*~~", unquoted):
        raise ValueError("A shell would run what is struck through. Remove that.")


def _items(setting: Setting, kind: ValueKind, default: tuple[str, ...]) -> tuple[str, ...] | None:
    text = bare(setting)
    if not text and not setting.children:
        return None
    items = _split(_as_shown(text, setting, kind), kind, setting.quoted)
    for child in setting.children:
        if child.children:
            raise ValueError("Give a plain list, with nothing nested in it.")
        item = _as_shown(bare(Setting("", child.written, child.line, quoted=child.quoted)), child, kind)
        items += [unwrapped(item)] if kind in ("phrase", "inside") else _split(item, kind, child.quoted)
    if len(items) == 1 and items[0].lower() in _NOTHING:
        return ()
    # A default may be a word where the rest are addresses, as `agents` is in `watch`.
    return tuple(dict.fromkeys(item if item in default else _checked(item, kind) for item in items if item))


def _as_shown(names: str, setting: Setting, kind: ValueKind) -> str:
    """A notes app makes links of names, and escapes `_` and `*`. As globs, those would match nothing."""
    if setting.quoted or setting.yaml or kind == "url":
        return names
    return _LINK.sub(r"\1\2", re.sub(r"\\([][_*])", r"\1", names))


def _split(text: str, kind: ValueKind, quoted: bool) -> list[str]:
    if re.fullmatch(r"\[.*\]", text):
        text = text[1:-1]
    if kind == "url":  # an address may hold commas of its own
        return [unwrapped(item) for item in re.split(r",?\s+|,(?=\w+://|desktop)", text.strip()) if item]
    items: list[str] = []
    for part in re.findall(rf"(?:{_QUOTED}|\{{[^{{}}]*\}}|[^,;])+", text):
        words = [word for word in re.findall(rf"{_QUOTED}|\S+", part) if word != "and"]
        if kind in ("phrase", "inside") and len(words) > 1 and any(word == unwrapped(word) for word in words):
            if not quoted:
                raise ValueError("Put commas between the items, and quotes around one that holds a space.")
            words = [part.strip()]
        items += map(unwrapped, words)
    return [piece for item in items for piece in (re.split(r"[,\s]+", item) if kind == "host" else [item])]


def _checked(text: str, kind: ValueKind) -> str:
    if not text.isprintable():
        raise ValueError("It holds a character that cannot be seen. Type it again.")
    if kind == "host":
        text = text.lower().removesuffix(".")
        if not _HOST.fullmatch(text):
            raise ValueError("Name each host, as `example.com` or `*.example.com`: no URL, port or bare `*`.")
    elif kind == "inside" and (
        text.startswith(("/", "~")) or ".." in PurePosixPath(text.replace("\\", "/")).parts
    ):
        raise ValueError("Give a path inside the repository: relative, and without `..`.")
    elif kind == "variable" and not _VARIABLE.fullmatch(text.removesuffix("*")):
        raise ValueError("Give the names of variables, without values.")
    elif kind == "url":
        text = text.strip("<>")
        if text.lower() == "desktop":
            return "desktop"
        if not re.fullmatch(r"[\w+.-]+://\S*", text):
            raise ValueError("Give a whole URL, such as `https://…`, or `off`.")
    elif kind == "word" and (" " in text or text.startswith("-")):
        raise ValueError("Give one name, without spaces. A remark goes after ` # `.")
    return text


def _variables(setting: Setting) -> dict[str, str]:
    pairs = [each for child in setting.children for each in child.children or [child]]
    variables = {}
    for pair in pairs or ([Setting("", setting.text, setting.line)] if bare(setting) else []):
        name, value = (pair.label, bare(pair)) if pair.label else bare(pair).partition("=")[::2]
        if not _VARIABLE.fullmatch(name) or not (pair.label or "=" in pair.text) or "\0" in value:
            raise ValueError("Write each variable on a line of its own, as `NAME: value`.")
        variables[name] = value if pair.quoted else unwrapped(value)
    return variables


def _choice(text: str, spec: Spec) -> str:
    choices = tuple(roles()) if spec.name == "role" else get_args(spec.type)
    if spec.name == "status":  # words may follow a loop's status
        text = re.split(r"[^\w]", text)[0]
    text = "off" if text in NO and "off" in choices else _OTHER_CHOICES.get(spec.name, {}).get(text, text)
    if text not in choices:
        raise ValueError(f"Choose one of {', '.join(choices)}.")
    return text


def _number(text: str, spec: Spec) -> float:
    unit = next((unit for names, unit in _UNITS.items() if re.search(names, spec.name)), "")
    match = re.fullmatch(rf"(?:{unit})? ?([0-9]{{1,9}}(?:\.[0-9]*)?|\.[0-9]+) ?(?:{unit})?", text)
    if not match:
        example = "3" if spec.type is int else "15 or 2.5"
        raise ValueError(f"Write a number such as {example}: not negative, with no comma and no other unit.")
    number = float(match[1])
    if spec.type is int and not number.is_integer():
        raise ValueError("Write a whole number.")
    if number < spec.dial.least:
        raise ValueError(f"Write {spec.dial.least:g} or more.")
    if "percent" in spec.name and (number > 100 or (0 < number < 1 and "%" not in text)):
        raise ValueError("Write a percentage from 0 to 100, such as `20%`.")
    return int(number) if spec.type is int else number


def _switch(text: str) -> bool:
    if text not in YES | NO:
        raise ValueError("Write `yes` or `no`.")
    return text in YES


_READERS: dict[type, Callable[[str], object]] = {
    bool: _switch,
    Hours: times.hours,
    time: times.time_of_day,
    date: times.day,
    Cadence: times.cadence,
}
