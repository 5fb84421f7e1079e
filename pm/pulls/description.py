"""Placing the runner's parts in a pull request's description. All that is outside them is left as it is."""

import re
from collections.abc import Iterable, Mapping

# Where each part goes in a template: under the first heading with one of these words.
_HEADINGS = {
    "summary": r"summary|descri|\bwhat\b(?! (type|kind))|overview|^(proposed )?changes|purpose",
    "evidence": r"\btest|verif|validat|evidence|\bqa\b",
    "links": r"issue|ticket|related",
}
_TEMPLATE = re.compile(r"(\.gitea/|\.forgejo/|\.github/|docs/|)pull_request_template(\.md|\.txt)?", re.I)
_FOLDERS = (".forgejo/", ".gitea/", ".github/", "", "docs/")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
# A template's example would close the issue that it happens to name.
_EXAMPLE = re.compile(r"\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#)\d+", re.IGNORECASE)


def template_among(paths: Iterable[str], kind: str) -> str | None:
    """The file that a forge of this kind would fill a new pull request with."""
    folders = _FOLDERS[2:] if kind == "github" else _FOLDERS
    found = {match[1].lower(): path for path in paths if (match := _TEMPLATE.fullmatch(path))}
    return next((found[folder] for folder in folders if folder in found), None)


def from_template(template: str, parts: Mapping[str, str]) -> str:
    """A part with no heading of its own goes first if it is the summary, and else last. No box is ticked."""
    from markdown_it import MarkdownIt

    text = _EXAMPLE.sub(r"\1", _FRONT_MATTER.sub("", re.sub(r"\r\n?", "\n", template)))
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    headings = {
        token.map[1]: tokens[index + 1].content
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    }
    places = {"summary": 0}
    for name in ("evidence", "links", "summary"):  # "Describe your tests" is no summary
        if fitting := [at for at, words in headings.items() if re.search(_HEADINGS[name], words, re.I)]:
            places[name] = fitting[0]
            del headings[fitting[0]]
    before = {name: places.get(name, len(lines)) for name in parts}
    for added, name in enumerate(sorted(parts, key=before.__getitem__)):
        lines.insert(before[name] + added, f"\n{_block(name, parts[name])}\n")
    return "\n".join(lines).strip() + "\n"


def updated(description: str, parts: Mapping[str, str]) -> str:
    """A part that is not there is added at the end."""
    for name, text in parts.items():
        block = rf"^<!-- night-orders:{name} -->\r?$.*?^<!-- /night-orders:{name} -->"
        if found := re.search(block, description, re.DOTALL | re.MULTILINE):
            description = description[: found.start()] + _block(name, text) + description[found.end() :]
        else:
            description = f"{description.rstrip()}\n\n{_block(name, text)}\n"
    return description


def _block(name: str, text: str) -> str:
    return "\n\n".join(
        filter(None, (f"<!-- night-orders:{name} -->", text, f"<!-- /night-orders:{name} -->"))
    )
