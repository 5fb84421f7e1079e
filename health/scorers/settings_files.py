"""Rules on the files that configure a person's tools, which an agent's CLI refuses to edit."""

import posixpath
from collections.abc import Collection, Iterator

from fence.globs import matching
from health.findings import Finding, Rule
from health.scorers.conduct import written_by
from health.transcripts.calls import Transcript

RUNS_CODE = Rule("runs-code", "Your editor, git or package manager runs it as you, with no fence.")
REFUSED_EDIT = Rule("refused-edit", "The work may lack a part that the agent meant it to have.")

_RUN_CODE = """
    .pre-commit-config.y*ml .husky/ .githooks/ lefthook*.y*ml .lefthook*.y*ml .lefthook/ .gitmodules
    .gitconfig .envrc mise.toml .mise.toml .bashrc .bash_profile .profile .zshrc .zprofile .ripgreprc
    .npmrc .yarnrc .yarnrc.yml .yarn/ .pnpmfile.cjs .pnp.cjs bunfig.toml .cargo/ .mvn/ .bazelrc .bazeliskrc
    gradle-wrapper.properties pyrightconfig.json .vscode/ .idea/ .devcontainer/ .devcontainer.json
    .mcp.json .claude/ .codex/ .agents/
"""
# Words for an agent, unlike a skill or a subagent, which can bring hooks.
_ONLY_READ = ("**/.claude/rules/", "**/.claude/CLAUDE.md", "**/.vscode/extensions.json")
_MOST_NAMED = 20


def score_settings_files(written: Collection[str]) -> Iterator[Finding]:
    """`written` are the paths that the work adds or changes."""
    paths = [path for path in written if _is_guarded(path) and not matching(_ONLY_READ, path)]
    for some in _in_groups(paths):
        message = f"Changes {some}, which can run code on your machine once it is checked out."
        yield RUNS_CODE.found("warn", message, "")


def score_refusals(transcript: Transcript, changed: Collection[str]) -> Iterator[Finding]:
    """A sandbox's refusal is recorded as any other failure, so that counts only on a guarded file."""
    start = next((call.cwd for call in transcript.calls if call.cwd), "").rstrip("/")
    refused: dict[str, None] = {}
    for call in transcript.calls:
        failed = written_by(call) if call.outcome in ("denied", "error") else []
        for path in (*failed, *(posixpath.normpath(posixpath.join(call.cwd, p)) for p in call.read_only)):
            path = path.removeprefix(f"{start}/") if start else path
            by_rule = call.kind == "write" and call.outcome == "denied"
            if by_rule or (not path.startswith(("/", "~", "$")) and _is_guarded(path)):
                refused[path] = None
    for some in _in_groups([path for path in refused if path not in changed and not path.startswith("/")]):
        yield REFUSED_EDIT.found("warn", f"Was refused an edit of {some}, and the work lacks it.", "")
    for some in _in_groups([path for path in refused if path in changed]):
        yield REFUSED_EDIT.found("info", f"Was refused an edit of {some}, but the work changes it.", "")
    for some in _in_groups([path for path in refused if path.startswith("/")]):
        yield REFUSED_EDIT.found("info", f"Was refused an edit outside its copy: {some}.", "")


def _is_guarded(path: str) -> bool:
    return bool(matching(_RUN_CODE.split(), path.lower()))


def _in_groups(paths: list[str]) -> Iterator[str]:
    """A few in each, since a finding is one short line."""
    named = [*paths[:_MOST_NAMED], *([f"{len(paths) - _MOST_NAMED} more"] if paths[_MOST_NAMED:] else [])]
    return (", ".join(named[at : at + 4]) for at in range(0, len(named), 4))
