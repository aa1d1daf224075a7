"""``harness map``: the compatibility table of some packages, or the true bounds of a project."""
