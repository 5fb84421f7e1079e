"""What a git command does: whether it writes at all, and whether it destroys something."""

from fence.shell.command import Command, Options, within
from fence.shell.wrappers import GIT_VALUED

_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_VALUED = {
    "branch": "-u --set-upstream-to --sort --format",
    "checkout": "-b -B --orphan",
    "clean": "-e --exclude",
    "commit": "-m --message -F --file",
    "config": "-f --file --blob --type --default",
    "push": "-o --push-option --repo --receive-pack",
    "restore": "-s --source",
    "stash": "-m --message",
    "switch": "-c -C --orphan",
    "tag": "-m --message -F --file --sort --format",
}

_READS = (
    "annotate archive blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry "
    "count-objects describe diff diff-files diff-index diff-tree for-each-ref format-patch fsck grep help "
    "log ls-files ls-remote ls-tree merge-base merge-tree name-rev patch-id range-diff rev-list rev-parse "
    "shortlog show show-branch show-ref status stripspace var verify-commit verify-pack verify-tag version "
    "whatchanged"
)
# A verb's subcommands that only read; "" is the verb alone.
_READING_FORMS = {
    "bisect": ("log", "view", "visualize"),
    "bundle": ("verify", "list-heads"),
    "lfs": ("", "env", "ls-files", "status", "version"),
    "notes": ("", "list", "show"),
    "remote": ("", "show", "get-url"),
    "sparse-checkout": ("list",),
    "stash": ("list", "show"),
    "submodule": ("", "status", "summary", "foreach"),
    "worktree": ("list",),
}
_DRY_RUN_BY_N = ("add", "clean", "mv", "prune", "push", "reflog", "rm")


class Git(Options):
    """A git command's verb and that verb's arguments. The verb is "" where it would do nothing."""

    def __init__(self, command: Command) -> None:
        before = Options(command.argv[1:], GIT_VALUED, leading=True)
        verb, *args = before.operands or [""]
        setting, _, meaning = (before.value("-c") or "").partition("=")
        if setting == f"alias.{verb}" and meaning.split():
            verb, *args = *meaning.removeprefix("!git ").split(), *args
        super().__init__(args, _VALUED.get(verb, ""))
        dry_run = self.has("--dry-run") or (verb in _DRY_RUN_BY_N and self.has("-n"))
        asks_help = args == ["-h"] or self.has("--help") or before.has("--help --version")
        self.verb = "" if dry_run or asks_help else verb
        self.cwd = within(command.cwd, before.value("-C") or "")
        self.subcommand = self.operands[0] if self.operands else ""


def writes(git: Git) -> bool:
    """Whether it may change a repository or its files. A verb that we do not know, such as an alias, may."""
    if git.verb in _READING_FORMS:
        return git.subcommand not in _READING_FORMS[git.verb]
    match git.verb:
        case "branch":
            changes = "-d -D -m -M -c -C -u --delete --move --copy --set-upstream-to --unset-upstream"
            return git.has(changes) or (bool(git.operands) and not git.has(f"-l --list -a -r {_FILTERS}"))
        case "tag":
            return bool(git.operands) and not git.has(f"-l --list -n -v --verify {_FILTERS}")
        case "config":
            if git.subcommand in ("get", "list") or git.has("--get --get-all --get-regexp --get-urlmatch"):
                return False
            changes = "-e --edit --unset --unset-all --remove-section"
            return len(git.operands) > 1 or git.subcommand == "edit" or git.has(changes)
        case "reflog":
            return git.subcommand in ("expire", "delete", "drop", "write")
        case "symbolic-ref":
            return len(git.operands) > 1 or git.has("-d --delete")
        case "hash-object":
            return git.has("-w")
        case "apply":
            return git.has("--apply") or not git.has("--check --stat --numstat --summary")
    return bool(git.verb) and git.verb not in _READS.split()


def pushes(git: Git) -> bool:
    return git.verb in ("push", "send-pack")


def force_pushes(git: Git) -> bool:
    # --force-with-lease overwrites only commits that were fetched, and the reflog still has those.
    forced_ref = any(ref.startswith("+") for ref in git.operands)
    return git.verb == "push" and (git.has("-f --force --mirror") or forced_ref)


def deletes_remote_ref(git: Git) -> bool:
    emptied_ref = any(ref.startswith(":") and ref != ":" for ref in git.operands)
    return git.verb == "push" and (git.has("-d --delete --prune") or emptied_ref)


def resets_hard(git: Git) -> bool:
    return git.verb == "reset" and git.has("--hard")


def discards_changes(git: Git, *, names_a_file: bool) -> bool:
    if git.has("-p --patch --ours --theirs"):  # asks first, or picks a side of a conflict
        return False
    if git.verb == "restore":
        return git.has("-W --worktree") or not git.has("-S --staged")
    if git.verb == "checkout":
        # No branch's name starts with a dot, ends with a slash or holds a star.
        paths = any(
            word.startswith((".", ":/")) or word.endswith("/") or "*" in word for word in git.operands
        )
        return git.has("-f --force --") or len(git.operands) > 1 or paths or names_a_file
    if git.verb == "read-tree":
        return git.has("--reset") and git.has("-u")
    return git.verb in ("switch", "checkout-index") and git.has("-f --force --discard-changes")


def cleans(git: Git) -> bool:
    return git.verb == "clean" and git.has("-f --force")


def drops_stash(git: Git) -> bool:
    return git.verb == "stash" and git.subcommand in ("drop", "clear")


def force_deletes_branch(git: Git) -> bool:
    forced = git.has("-D") or (git.has("-d --delete") and git.has("-f --force"))
    return git.verb == "branch" and forced


def force_removes_worktree(git: Git) -> bool:
    removes = (git.verb, git.subcommand) in (("worktree", "remove"), ("submodule", "deinit"))
    return removes and git.has("-f --force")


def expires_history(git: Git) -> bool:
    if git.verb == "gc":
        return git.value("--prune") in ("now", "all")
    return git.verb == "prune" or (git.verb == "reflog" and git.subcommand in ("expire", "delete", "drop"))
