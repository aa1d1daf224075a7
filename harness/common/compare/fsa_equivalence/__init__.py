"""Whether two saved lattices mean the same, in time and memory linear in their size.

Where ``compare/lattices.py`` holds a stage's output to an error budget, this answers for a user's
two files, and says whether its answer is proved. Each step runs only on what the last left open:

1. the same arcs in the same order;
2. the same fingerprint, whatever the state numbers and arc order;
3. the same but for one arc, or the same graph with other scores: either settles it exactly;
4. witness paths, whose sequences must score the same in both. Only this step samples.
"""

from __future__ import annotations

from typing import Callable, Iterator, Sequence

import numpy as np

from harness.common.compare.fsa_equivalence.cycles import compare_cyclic
from harness.common.compare.fsa_equivalence.fingerprints import fingerprints, output_keys
from harness.common.compare.fsa_equivalence.graph import Graph, trimmed
from harness.common.compare.fsa_equivalence.structure import one_arc_apart, same_graph
from harness.common.compare.fsa_equivalence.verdict import PROVED, Equivalence, beyond
from harness.common.compare.fsa_equivalence.witnesses import compare_witnesses
from harness.common.formats.lattice import Fsa
from harness.common.reference.sweep import groups

__all__ = ["PROVED", "Equivalence", "compare_members"]


def compare_members(
    a: Sequence[Fsa], b: Sequence[Fsa], tolerance: float, advance: Callable[[int, int], None]
) -> Iterator[tuple[int, Equivalence]]:
    """A verdict for each pair that the first two steps do not prove equal."""
    for group in groups([max(one.num_arcs, other.num_arcs) for one, other in zip(a, b)]):
        unsettled = [index for index in group if not _same_arcs(a[index], b[index], tolerance)]
        if unsettled:
            ours, theirs = (fingerprints([side[index] for index in unsettled]) for side in (a, b))
            for index, one, other in zip(unsettled, ours, theirs):
                if one is None or one != other:
                    yield index, _compare(a[index], b[index], tolerance)
        advance(group.stop, len(a))


def _same_arcs(a: Fsa, b: Fsa, tolerance: float) -> bool:
    same = a.num_states == b.num_states and all(
        np.array_equal(getattr(a, part), getattr(b, part)) for part in ("src", "dst", "labels")
    )
    return same and np.array_equal(output_keys(a), output_keys(b)) and not beyond(a.scores, b.scores, tolerance).any()


def _compare(a: Fsa, b: Fsa, tolerance: float) -> Equivalence:
    a, b = trimmed(a), trimmed(b)
    one, other = Graph(a, "A"), Graph(b, "B")
    if one.sweep.cyclic[0] or other.sweep.cyclic[0]:
        return compare_cyclic(a, b, tolerance)
    if not (a.num_arcs and b.num_arcs):
        having = one if a.num_arcs else other
        return having.difference(0, f"only {having.name} has a path") if having.fsa.num_arcs else PROVED
    return (
        one_arc_apart(one, other, tolerance)
        or same_graph(one, other, tolerance)
        or compare_witnesses(one, other, tolerance)
    )
