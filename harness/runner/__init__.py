"""Supervises the cases or a command on one stack or many."""
