"""Programs whose job is to run another command, and how to find that command in their arguments."""

from fence.shell.command import Options, program

_UV = (
    "--with -w --with-editable --with-requirements --python -p --project --directory --package --extra "
    "--group --only-group --no-group --env-file --from --index --cache-dir --config-file"
)
_PNPM = "-C --dir -F --filter"

# The words that start it: its flags that take a value, and those of them that name the folder to run in.
_WRAPPERS = {
    "{": ("", ""),  # the grammar takes `time { …; }` for a simple command
    "builtin": ("", ""),
    "bundle exec": ("", ""),
    "bunx": ("-p --package", ""),
    "busybox": ("", ""),
    "caffeinate": ("-t -w", ""),
    "command": ("", ""),
    "conda run": ("-n --name -p --prefix --cwd", "--cwd"),
    "doas": ("-u -C", ""),
    "env": ("-u --unset -C --chdir -S --split-string -P", "-C --chdir"),
    "exec": ("-a", ""),
    "flock": ("-w --timeout -E", ""),
    "hatch run": ("", ""),
    "ionice": ("-c -n", ""),
    "nice": ("-n --adjustment", ""),
    "nohup": ("", ""),
    "npm exec": ("--package -w --workspace --prefix", ""),
    "npx": ("-p --package", ""),
    "pdm run": ("-p --project", ""),
    "pipenv run": ("", ""),
    "pixi run": ("-e --environment", ""),
    "pnpm dlx": (_PNPM, ""),
    "pnpm exec": (_PNPM, "-C --dir"),
    "poetry run": ("-C --directory -P --project", "-C --directory"),
    "setsid": ("", ""),
    "stdbuf": ("-i -o -e", ""),
    "sudo": ("-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U", "-D --chdir"),
    "time": ("-f --format -o --output", ""),
    "timeout": ("-s --signal -k --kill-after", ""),
    "uv run": (_UV, "--directory"),
    "uvx": (_UV, "--directory"),
    "xargs": ("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs", ""),
    "xvfb-run": ("-n -s -f -e", ""),
    "yarn exec": ("--cwd", "--cwd"),
}
_BY_PROGRAM = {name.split()[0]: flags for name, flags in _WRAPPERS.items()}

GIT_VALUED = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")


def unwrap(argv: list[str]) -> tuple[list[str], str] | None:
    """The command behind one wrapper and the folder that it moves to, or None if this wraps nothing."""
    name = program(argv)
    if name not in _BY_PROGRAM:
        return None
    valued, chdir = _BY_PROGRAM[name]
    options = Options(argv[1:], valued, leading=True)
    folder = options.value(chdir)
    if name not in _WRAPPERS:
        if " ".join([name, *options.operands[:1]]) not in _WRAPPERS:
            return None
        options = Options(options.operands[1:], valued, leading=True)
        folder = options.value(chdir) or folder
    inner = options.operands
    if name == "command" and options.has("-v -V"):
        return None
    if name in ("timeout", "flock"):
        inner = inner[1:]  # the duration, the lock file
    if name == "flock" and inner[:1] == ["-c"]:
        inner = ["sh", *inner]
    if name == "uv" and options.has("-m"):
        inner = ["python", "-m", *inner]
    if name == "env" and (line := options.value("-S --split-string")):
        inner = ["eval", line, *argv[argv.index(line) + 1 :]] if line in argv else ["eval", line, *inner]
    for start, word in enumerate(inner):
        variable, equals, _ = word.partition("=")
        if not (equals and variable.isidentifier()) and word != "-":
            return inner[start:], folder or ""
    return None


def shell_options(argv: list[str]) -> Options:
    args = [f"-{word[1:]}" if word.startswith("+") else word for word in argv[1:]]
    return Options(args, "-o -O --rcfile --init-file", leading=True)


def inline_script(argv: list[str], stdin: str | None) -> str | None:
    """The shell text that this command is given to run, if it is."""
    name = program(argv)
    if name in SHELLS:
        options = shell_options(argv)
        if options.has("-n"):  # only checks the syntax
            return None
        if options.has("-c"):
            return options.operands[0] if options.operands else None
        return stdin if options.has("-s") or options.operands in ([], ["-"]) else None
    if name == "eval":
        return " ".join(argv[1:])
    if name == "watch":
        return " ".join(Options(argv[1:], "-n --interval", leading=True).operands)
    if name == "su":
        return Options(argv[1:], "-c --command -s").value("-c --command")
    if name == "trap" and len(argv) > 2:
        return argv[1]
    return None


def actions(argv: list[str]) -> list[list[str]]:
    """The commands that `find` or git runs beside its own work."""
    if program(argv) == "find":
        return _find_actions(argv)
    if program(argv) != "git":
        return []
    verb, *args = Options(argv[1:], GIT_VALUED, leading=True).operands or [""]
    if verb == "rebase" and (script := Options(args, "-x --exec -X -s").value("-x --exec")):
        return [["sh", "-c", script]]
    if verb == "submodule" and "foreach" in args:
        return [["eval", *Options(args[args.index("foreach") + 1 :], leading=True).operands]]
    return []


def _find_actions(argv: list[str]) -> list[list[str]]:
    found: list[list[str]] = []
    inside = False
    for word in argv:
        if inside:
            inside = word not in (";", "+")
            found[-1] += [word] if inside else []
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            inside = True
            found.append([])
    return found
