"""The one exception that is meant for users."""


class InsulatorError(Exception):
    """Something that the user can fix. The command line prints the message and no traceback."""
