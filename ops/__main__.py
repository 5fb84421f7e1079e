"""`python -I -m ops` is `night`, for scripts that know an interpreter but not a PATH."""

from ops.cli import main

main()
