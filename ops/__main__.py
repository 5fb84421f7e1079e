"""The `night` command; also `python -I -m ops`, for scripts that know an interpreter but not a PATH."""

import sys


def main() -> None:
    """Claude Code runs the first two all day, and loading click takes longer than either."""
    match sys.argv[1:]:
        case ["statusline"]:
            from ops.day.statusline import main as run
        case ["top", "--short"]:
            from ops.day.top import band as run
        case _:
            from ops.cli import main as run
    run()


if __name__ == "__main__":
    main()
