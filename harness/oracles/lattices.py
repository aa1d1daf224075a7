"""The answers to ``pipeline/fsa_algorithms.py``, output for output."""

from __future__ import annotations

from typing import Any

import numpy as np

from harness.formats.lattice import Lattice
from harness.oracles import fsa as algorithms


def connect(lattice: Lattice) -> dict[str, Any]:
    fsas = [algorithms.connect(fsa) for fsa in lattice.fsas]
    return {"lattice": Lattice(fsas), "sizes": np.array([(fsa.num_states, fsa.num_arcs) for fsa in fsas], np.int64)}


def top_sort(lattice: Lattice) -> dict[str, Any]:
    return {**connect(lattice), "lattice": Lattice([algorithms.top_sort(fsa) for fsa in lattice.fsas]), "sorted": True}


def arc_sort(lattice: Lattice) -> dict[str, Any]:
    for fsa in lattice.fsas:
        algorithms.topological_order(fsa)  # with a cycle, a tie broken otherwise could not be judged
    return {"lattice": Lattice([algorithms.arc_sort(fsa) for fsa in lattice.fsas]), "sorted": True}


def scores(lattice: Lattice) -> dict[str, Any]:
    fsas = [algorithms.connect(fsa) for fsa in lattice.fsas]
    best, total = (np.array([algorithms.total_score(fsa, plus) for fsa in fsas]) for plus in (max, algorithms.log_add))
    return {"best_double": best, "best_float": best, "total_double": total, "total_float": total, "best_path": best}
