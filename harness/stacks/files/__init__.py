"""Reads the files that are written for an installer, each as its own tool does."""
