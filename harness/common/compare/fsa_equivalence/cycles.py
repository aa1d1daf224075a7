"""FSAs with a cycle, such as decoding graphs. Their paths cannot be summed, so only their arcs are compared."""

from __future__ import annotations

import numpy as np

from harness.common.compare.budget import Budget
from harness.common.compare.fsa_equivalence.fingerprints import PATHS, arc_keys
from harness.common.compare.fsa_equivalence.verdict import PROVED, Equivalence
from harness.common.compare.lattices import compare_lattices
from harness.common.formats.lattice import Fsa, Lattice

_MOST_ROUNDS = 200


def compare_cyclic(a: Fsa, b: Fsa, tolerance: float) -> Equivalence:
    keys = [arc_keys(fsa, with_scores=True) for fsa in (a, b)]
    if a.num_arcs and b.num_arcs and _unfold_alike(a, b, np.concatenate(keys)):
        return PROVED
    budget = Budget(tolerance, tolerance) if tolerance else None
    if a.num_arcs == b.num_arcs and not compare_lattices(Lattice([a]), Lattice([b]), budget).fault:
        return PROVED
    message = "their arcs differ, and with a cycle only arcs can be compared"
    for name, fsa, ours, theirs in (("A", a, keys[0], keys[1]), ("B", b, keys[1], keys[0])):
        for arc in np.flatnonzero(~np.isin(ours, theirs))[:1].tolist():
            number = np.asarray(fsa.attributes["arc"])[arc]
            lone = f"arc {number} of {name} (label {fsa.labels[arc]}, score {fsa.scores[arc]:.7g}) has no twin"
            return Equivalence(False, proved=False, message=f"{message}: {lone}")
    return Equivalence(False, proved=False, message=message)


def _unfold_alike(a: Fsa, b: Fsa, keys: np.ndarray) -> bool:
    """Colour refinement: states keep one colour for as long as their arcs lead to the same colours."""
    src, dst = (np.concatenate([getattr(a, end), getattr(b, end) + a.num_states]) for end in ("src", "dst"))
    colours, count = np.ones(a.num_states + b.num_states, np.uint64), 1
    for _ in range(_MOST_ROUNDS):
        np.add.at(colours, src, PATHS.times(colours[dst], keys))
        if colours[0] != colours[a.num_states]:
            return False
        count, earlier = len(np.unique(colours)), count
        if count == earlier:
            return True
    return False
