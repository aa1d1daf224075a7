"""Decides whether two lattices mean the same. The cases, ``locate`` and ``compare`` all ask here.

Two FSAs are equal if they give the same label and output sequences the same scores, within a budget.
Each step runs only on the pairs that the steps before it left open:

1. They have the same arcs in the same order.
2. They have the same fingerprint, which ignores state numbers, arc order and dead ends.
3. They are the same graph with other scores, or the same but for one arc. Either settles it exactly.
4. Witness paths of each must score the same in both. Only this step samples.

Time and memory are linear in the number of arcs, unless the rules ask for an exhaustive fourth step.
"""

from __future__ import annotations

from typing import Callable, Iterator, Sequence

from harness.common.compare.fsa_equivalence.fingerprints import fingerprints
from harness.common.compare.fsa_equivalence.graph import Graph, numbered, trimmed
from harness.common.compare.fsa_equivalence.rules import EXACT, PROVED, ComparisonRules, Equivalence
from harness.common.compare.fsa_equivalence.structure import compare_cyclic, one_arc_apart, same_arcs, same_graph
from harness.common.compare.fsa_equivalence.witnesses import compare_witnesses
from harness.common.formats.lattice import Fsa
from harness.common.reference.sweep import groups

__all__ = ["EXACT", "PROVED", "ComparisonRules", "Equivalence", "compare_members"]


def compare_members(
    a: Sequence[Fsa],
    b: Sequence[Fsa],
    rules: ComparisonRules,
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[tuple[int, Equivalence]]:
    """Yield the index and the answer of each pair, in order."""
    for group in groups([max(one.num_arcs, other.num_arcs) for one, other in zip(a, b)]):
        settled = {index: same_arcs(a[index], b[index], rules) for index in group}
        unsettled = [index for index in group if settled[index] is None]
        if unsettled:
            ours, theirs = (fingerprints([side[index] for index in unsettled]) for side in (a, b))
            for index, one, other in zip(unsettled, ours, theirs):
                if one is not None and one == other:
                    settled[index] = PROVED
        for index in group:
            yield index, settled[index] or _compare(a[index], b[index], rules)
        advance(group.stop, len(a))


def _compare(a: Fsa, b: Fsa, rules: ComparisonRules) -> Equivalence:
    one, other = (Graph(trimmed(numbered(fsa)), name) for fsa, name in zip((a, b), rules.names))
    if not (one.fsa.num_arcs or other.fsa.num_arcs):
        return PROVED
    if one.sweep.cyclic[0] or other.sweep.cyclic[0]:
        return compare_cyclic(one.fsa, other.fsa, rules)
    if not (one.fsa.num_arcs and other.fsa.num_arcs):
        having = one if one.fsa.num_arcs else other
        return having.difference(0, f"only {having.name} has a path")
    found = same_graph(one, other, rules)
    beam = rules.budget.beam
    if found is None and beam is not None:  # two searches rarely differ except at the edge of their beam
        found = same_graph(one.pruned(beam), other.pruned(beam), rules)
    elif found is None and not rules.tropical:
        found = one_arc_apart(one, other, rules)
    return found or compare_witnesses(one, other, rules)
