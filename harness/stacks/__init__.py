"""From a description of a stack to an interpreter that runs it."""
