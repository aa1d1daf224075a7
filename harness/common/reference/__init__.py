"""Independent answers in float64 NumPy, written to be read and not to be fast."""
