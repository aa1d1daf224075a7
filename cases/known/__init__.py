"""One probe for each record of ``harness/common/known/issues/``. Each imports what it probes in its own body."""
