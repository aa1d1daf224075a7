"""One probe for each record of ``harness/known/issues/``. Each imports what it probes in its own body."""
