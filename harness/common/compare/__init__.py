"""Decides whether two tensors, lattices or transcripts mean the same, and by what margin."""
