"""The `night` command; also `python -I -m ops`, for scripts that know an interpreter but not a PATH."""

from ops.cli import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
