"""Reads and writes lattices, batches and audio as NumPy data. No reader runs code from a file."""
