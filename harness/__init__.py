"""A regression test and reproduction harness for torch, CUDA, Numba and k2.

The public surface is the ``harness`` command and :mod:`harness.testing`. All else is private.
"""

__version__ = "0.1.0"
