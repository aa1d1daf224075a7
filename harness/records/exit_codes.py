"""How a command ends, in the terms of ``git bisect run``."""

FINE, FAILED, BAD_USAGE, UNTESTED, INTERRUPTED = 0, 1, 2, 125, 130
