"""k2's algorithms on any lattice."""

from __future__ import annotations

from typing import Any

import k2
import numpy as np

from harness.formats.lattice import Lattice
from harness.oracles.fsa import is_arc_sorted, is_top_sorted
from harness.pipeline.k2_bridge import from_k2, to_k2
from harness.pipeline.place import Place


def _sorted(on: Place, lattice: Lattice) -> k2.Fsa:
    return k2.top_sort(k2.connect(to_k2(on, lattice)))


def _sizes(fsas: k2.Fsa) -> np.ndarray:
    """Dead states and arcs change no path, so only their number shows them."""
    return np.array([(fsa.num_states, fsa.num_arcs) for fsa in from_k2(fsas).fsas], np.int64)


def connect(on: Place, lattice: Lattice) -> dict[str, Any]:
    connected = k2.connect(to_k2(on, lattice))
    return {"lattice": connected, "sizes": _sizes(connected)}


def top_sort(on: Place, lattice: Lattice) -> dict[str, Any]:
    fsas = _sorted(on, lattice)
    return {"lattice": fsas, "sizes": _sizes(fsas), "sorted": all(map(is_top_sorted, from_k2(fsas).fsas))}


def arc_sort(on: Place, lattice: Lattice) -> dict[str, Any]:
    fsas = k2.arc_sort(to_k2(on, lattice))
    return {"lattice": fsas, "sorted": all(map(is_arc_sorted, from_k2(fsas).fsas))}


def scores(on: Place, lattice: Lattice) -> dict[str, Any]:
    """Total scores in both semirings and both precisions, and the best path's own."""
    fsas = _sorted(on, lattice)
    totals = {
        f"{semiring}_{'double' if double else 'float'}": fsas.get_tot_scores(double, log_semiring=semiring == "total")
        for semiring in ("best", "total")
        for double in (True, False)
    }
    path = k2.shortest_path(fsas, use_double_scores=True)
    return {**totals, "best_path": path.get_tot_scores(True, log_semiring=False)}
