"""Generated inputs, for Hypothesis and for size ladders. They need only NumPy."""
