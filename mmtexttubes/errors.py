"""The error that a user can fix."""


class UserError(ValueError):
    """Bad input or a wrong option. The command line prints the message as one line, with no traceback."""
