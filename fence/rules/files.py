"""What a command does to files. Only here do the rules look at the disk, and only to ask what exists."""

# Importing pathlib would slow every tool call.
# ruff: noqa: PTH110, PTH111, PTH113, PTH114, PTH117, PTH118, PTH119, PTH120

import os
from itertools import takewhile

from fence.shell.command import Command, Options, within

_SYSTEM = "/bin /boot /etc /home /lib /opt /root /sbin /srv /usr /var /Applications /Library /System /Users"
_DISKS = ("/dev/sd", "/dev/hd", "/dev/vd", "/dev/xvd", "/dev/nvme", "/dev/mmcblk", "/dev/disk", "/dev/rdisk")
_REPOSITORY_CORE = ("/.git", "/.git/objects", "/.git/refs")
_FIND_WITHOUT_CHOOSING = (
    "-delete", "-depth", "-mindepth", "-xdev", "-print", "-type", "f", "d", "-prune", "-exec",
)  # fmt: skip


def resolve(word: str, moved_to: str, cwd: str | None) -> str | None:
    """The path that a word names, relative if `cwd` is unknown; None if only running could tell."""
    for here in ("$PWD", "${PWD}", "$(pwd)", "`pwd`"):
        word = word.replace(here, ".")
    head, slash, tail = within(moved_to, word).partition("/")
    if head in ("$HOME", "${HOME}") or head.startswith("${HOME:"):
        head = "~"
    path = head + slash + tail
    if not word or any(mark in path for mark in "$`\0"):
        return None
    return os.path.normpath(os.path.join(cwd or "", os.path.expanduser(path))).replace("//", "/")


def is_file(word: str, moved_to: str, cwd: str | None) -> bool:
    path = resolve(word, moved_to, cwd)
    return path is not None and os.path.isabs(path) and os.path.isfile(path)


def _removed(command: Command) -> list[str]:
    """The words that name what it removes with all that is below."""
    args = command.argv[1:]
    if command.program == "rm":
        options = Options(args)
        return options.operands if options.has("-r -R --recursive") else []
    if command.program != "find" or not ("-delete" in args or "rm" in args):
        return []
    starts = list(takewhile(lambda word: not word.startswith("-"), args))
    tests = takewhile(lambda word: word != "rm", args[len(starts) :])
    choice = [word for word in tests if word not in _FIND_WITHOUT_CHOOSING and not word.isdigit()]
    if choice == ["-name", ".git"]:
        return [".git"]
    return [] if choice else starts or ["."]


def _removed_trees(command: Command, cwd: str | None) -> list[str]:
    trees = []
    for word in _removed(command):
        name, path = os.path.basename(word), resolve(word, command.cwd, cwd)
        if path and name in ("*", "**", ".*"):
            trees.append(os.path.dirname(path) or ".")
        elif path and (name in ("", ".") or not os.path.islink(path)):  # else only the link goes
            trees.append(path)
    return trees


def removes_home_or_root(command: Command, cwd: str | None) -> bool:
    return any(
        tree in _SYSTEM.split()
        or os.path.dirname(tree) in ("/home", "/Users")
        or holds(tree, os.path.expanduser("~"))
        for tree in _removed_trees(command, cwd)
    )


def removes_repository(command: Command, cwd: str | None) -> bool:
    for word in _removed(command):  # what these name is known even where their place is not
        if word.rstrip("/*").endswith(("/.git", "$(git rev-parse --show-toplevel)")):
            return True
    for tree in _removed_trees(command, cwd):
        if f"/{tree}".endswith(_REPOSITORY_CORE) or _is_repository(tree):
            return True
        folder = cwd or "/"
        while folder != tree and holds(tree, folder):  # the repository that we are in may lie below it
            if _is_repository(folder):
                return True
            folder = os.path.dirname(folder)
    return False


def overwrites_disk(command: Command) -> bool:
    targets = command.redirects
    if command.program == "dd":
        targets = targets + [word[3:] for word in command.argv if word.startswith("of=")]
    elif command.program.startswith("mkfs") or command.program in ("shred", "blkdiscard", "tee"):
        targets = targets + command.argv[1:]
    return any(target.startswith(_DISKS) for target in targets)


def written(command: Command) -> list[str]:
    """The paths that it plainly writes or removes, as written, behind any earlier `cd`."""
    args, targets = command.argv[1:], []
    match command.program:
        case "rm" | "tee":
            targets = Options(args).operands
        case "touch":
            targets = Options(args, "-d --date -r --reference -t").operands
        case "cp" | "mv":
            options = Options(args, "-t --target-directory -S --suffix")
            folder = options.value("-t --target-directory")
            paths = [*options.operands, folder] if folder else options.operands
            targets = paths if command.program == "mv" else paths[1:][-1:]
        case "sed":
            # BSD's `-i ''` leaves an empty word; GNU's `-i.bak` must not be read as more flags.
            args = ["-i" if word.startswith("-i") else word for word in args if word]
            options = Options(args, "-e --expression -f --file")
            if options.has("-i --in-place"):
                targets = options.operands[0 if options.has("-e --expression -f --file") else 1 :]
    paths = command.redirects + targets
    return [
        within(command.cwd, path) for path in paths if path and not path.startswith(("/dev/", ">(", "{}"))
    ]


def holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def _is_repository(path: str) -> bool:
    return os.path.isabs(path) and os.path.exists(os.path.join(path, ".git"))
