"""How a command ends: its exit codes, and the errors that reach the user as one message with no traceback."""

FINE, FAILED, BAD_USAGE, UNTESTED, INTERRUPTED = 0, 1, 2, 125, 130
"""These are the codes that ``git bisect run`` understands."""


class BadInput(Exception):
    """An argument or a file cannot be used. The message names the cause."""


class NotRun(Exception):
    """Something cannot be tested here. The message is the reason that the report shows."""
