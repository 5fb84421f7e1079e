"""The one kind of error that is the person's to mend, as opposed to a bug."""

import traceback


class NightError(Exception):
    """An expected failure: printed as its cause and its fix, with no traceback."""

    exit_code = 2  # the input is wrong

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.fix = fix


class CannotDo(NightError):
    """The input is sound, but something stands in the way."""

    exit_code = 1


def print_if_bug(error: Exception, *also_expected: type[Exception]) -> None:
    """For code that goes on after any error: an unexpected one still leaves its traceback in the log."""
    if not isinstance(error, (NightError, OSError, *also_expected)):
        traceback.print_exception(error)
