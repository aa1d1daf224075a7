"""Checks each operation that public recipes call against a float64 answer from NumPy."""
