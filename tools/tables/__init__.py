"""Measures the tables of the committed report."""
