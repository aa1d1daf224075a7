"""Errors that reach the user as one message, with no traceback."""


class BadInput(Exception):
    """An argument or a file cannot be used. The message names the cause."""


class NotRun(Exception):
    """Something cannot be tested here. The message is the reason that the report shows."""
