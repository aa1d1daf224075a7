"""Inside a stack: checking each operation of a script that knows nothing of us, and running a saved call."""
