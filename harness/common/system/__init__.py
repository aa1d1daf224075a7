"""The machine, an interpreter and child processes. Standard library only."""
