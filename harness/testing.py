"""For cases written outside the project. With the ``target`` fixture, this is the whole Python API."""

from __future__ import annotations

from typing import Any

from hypothesis.strategies import SearchStrategy

from harness.common.compare.budget import Budget
from harness.common.errors import NotRun
from harness.common.formats.lattice import Fsa, Lattice
from harness.instack.inputs import batches, lattices, signals
from harness.instack.inputs.hypothesis_bridge import strategy
from harness.instack.plugin.runner import TargetRunner
from harness.instack.target.place import Place

pytest_plugins = ["harness.instack.plugin.hooks"]
"""Naming this module in your own ``pytest_plugins`` gives your tests the ``target`` fixture."""

__all__ = [
    "Budget",
    "Fsa",
    "Lattice",
    "NotRun",
    "Place",
    "TargetRunner",
    "ctc_batches",
    "fsa_vectors",
    "fsas",
    "launch_shapes",
    "rnnt_batches",
]


def ctc_batches() -> SearchStrategy[dict[str, Any]]:
    """Draw float32 ``logits`` ``[batch, frames, symbols]``, and int64 ``lengths``, ``targets``, ``target_lengths``.

    The blank is 0. They include lengths of 1, empty targets, repeated labels, heavy padding,
    targets too long for their frames, and logits that are not contiguous.
    """
    return strategy(batches.ctc_batch)


def rnnt_batches() -> SearchStrategy[dict[str, Any]]:
    """Draw what :func:`ctc_batches` does, with ``logits`` of ``[batch, frames, tokens + 1, symbols]``."""
    return strategy(batches.rnnt_batch)


def fsas() -> SearchStrategy[Fsa]:
    """Draw valid acyclic acceptors with a path: unsorted, with dead ends, parallel arcs and epsilons."""
    return strategy(lattices.fsa)


def fsa_vectors() -> SearchStrategy[Lattice]:
    """Draw vectors of acceptors or transducers, in which a member may be empty or have no path."""
    return strategy(lattices.fsa_vector)


def launch_shapes() -> SearchStrategy[dict[str, Any]]:
    """Draw a ``grid`` and a ``block`` for a CUDA kernel, each an int or a tuple, within CUDA's limits."""
    return strategy(signals.launch_shape)
