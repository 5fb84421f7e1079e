"""One command of a script, and the arguments of one command."""

import os


class Command:
    def __init__(self, argv: list[str], cwd: str) -> None:
        self.argv = argv  # without wrappers and assignments; empty for a bare `> file`
        self.cwd = cwd  # where earlier `cd`s lead, as written; "" is where the script started
        self.redirects: list[str] = []  # the files that its output is sent to
        self.masked = False  # a later stage's exit status replaces its own: there is no pipefail
        self.then = ";"  # the operator after it: one of ; & && || |

    @property
    def program(self) -> str:
        return program(self.argv)

    def __repr__(self) -> str:
        return f"Command({self.argv!r})"


def program(argv: list[str]) -> str:
    return argv[0].rpartition("/")[2] if argv else ""


def within(folder: str, path: str) -> str:
    """`path` as seen from `folder`. One that starts with an expansion is taken to be absolute."""
    return path if path.startswith(("~", "$", "`")) else os.path.join(folder, path)  # noqa: PTH118


class Options:
    """Arguments read as getopt would: `-rf` is two flags, `--` ends them, `valued` ones take a value.

    With `leading`, the first operand ends the flags too, as it does for a program that runs another.
    """

    def __init__(self, args: list[str], valued: str = "", *, leading: bool = False) -> None:
        self.flags: dict[str, str] = {}
        self.operands: list[str] = []
        takes_value = valued.split()
        words = iter(args)
        for word in words:
            if word == "--":
                self.flags[word] = ""
                self.operands += words
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self.flags[name] = next(words, "") if name in takes_value and not equals else value
            elif word.startswith("-") and word != "-":
                for rest, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in takes_value:
                        self.flags[f"-{letter}"] = word[rest:] or next(words, "")
                        break
                    self.flags[f"-{letter}"] = ""
            else:
                self.operands.append(word)
                if leading:
                    self.operands += words

    def value(self, names: str) -> str | None:
        """The value of the first of these flags that was given. A long flag may be abbreviated."""
        for name in names.split():
            for flag, value in self.flags.items():
                if flag == name or (len(flag) > 3 and name.startswith(flag)):
                    return value
        return None

    def has(self, names: str) -> bool:
        return self.value(names) is not None
