"""Turns the description of a stack into an interpreter that runs it."""
