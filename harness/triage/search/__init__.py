"""Searches as pure functions over a predicate, apart from all I/O."""
