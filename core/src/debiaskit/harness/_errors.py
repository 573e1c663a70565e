"""Failures that end a command with one message and no traceback."""


class UserError(Exception):
    """Bad flags or bad input: exit status 2. Name the file or flag, the cause and the fix."""


class RunError(Exception):
    """A run failed although its input was sound: exit status 1."""
