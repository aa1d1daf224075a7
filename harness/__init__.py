"""A regression test and reproduction harness for torch, CUDA, Numba and k2.

The public surface is the ``harness`` command, :mod:`harness.testing` and ``harness.capture.capture``.
All else is private.
"""

__version__ = "0.1.0"
