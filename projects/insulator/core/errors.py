"""The one exception that is meant for users."""


class InsulatorError(Exception):
    """Something that the user can fix. The command line prints the message and no traceback."""


def one_line(error: BaseException) -> str:
    """A library's message, to quote in one of ours."""
    return " ".join(str(error).split()) or type(error).__name__
