"""The one kind of error that is the person's to mend, as opposed to a bug."""


class NightError(Exception):
    """An expected failure: printed as its cause and its fix, with no traceback."""

    def __init__(self, cause: str, fix: str = "", *, exit_code: int = 2) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.fix = fix
        self.exit_code = exit_code
