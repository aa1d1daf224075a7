"""Shrinking a failing input while it fails in the same way."""
