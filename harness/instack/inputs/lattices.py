"""Valid acyclic FSAs: unsorted, with dead ends, parallel arcs, epsilons and empty members."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from harness.common.formats.lattice import FINAL_LABEL, Fsa, Lattice, Ragged
from harness.common.reference.fsa import renumber
from harness.instack.inputs.draw import Draw


def fsa(draw: Draw, outputs: str = "none", *, may_lack_path: bool = False) -> Fsa:
    """Draw an acyclic FSA. ``outputs`` is the kind of ``aux_labels``: ``none``, ``plain`` or ``ragged``."""
    final = draw.integer(1, 8)
    spine = [0, *(state for state in range(1, final) if not draw.one_in(3)), final]
    ends = list(zip(spine, spine[1:]))
    if may_lack_path and len(ends) > 1 and draw.one_in(6):
        del ends[0]
    for _ in range(draw.integer(0, 12)):
        source = draw.integer(0, final - 1)
        ends.append((source, draw.integer(source + 1, final)))
    random = draw.random()
    arcs = [
        (source, end, FINAL_LABEL if end == final else draw.integer(0, 3), float(np.float32(random.uniform(-4, 1))))
        for source, end in sorted(ends, key=lambda pair: pair[0])
    ]
    result = Fsa.of(arcs, **_aux_labels(random, [arc[2] for arc in arcs], outputs))
    middle = random.permutation(range(1, final)).tolist() if draw.integer(0, 1) else range(1, final)
    return renumber(result, [0, *middle, final])


def _aux_labels(random: np.random.RandomState, labels: list[int], kind: str) -> dict[str, Any]:
    if kind == "plain":
        return {"aux_labels": np.array([min(label, 0) or random.randint(4) for label in labels], np.int32)}
    if kind == "ragged":
        rows = [
            [label] if label == FINAL_LABEL else random.randint(1, 4, random.randint(3)).tolist() for label in labels
        ]
        return {"aux_labels": Ragged.of(rows)}
    return {}


def fsa_vector(draw: Draw, outputs: str | None = None) -> Lattice:
    kind = outputs or draw.choice(["none", "plain", "ragged"])
    empty = Fsa.of([], **_aux_labels(draw.random(), [], kind))
    return Lattice(
        [empty if draw.one_in(6) else fsa(draw, kind, may_lack_path=True) for _ in range(draw.integer(1, 4))]
    )


def one_lattice(draw: Draw) -> dict[str, Any]:
    return {"lattice": fsa_vector(draw)}


def one_transducer(draw: Draw) -> dict[str, Any]:
    return {"lattice": fsa_vector(draw, draw.choice(["plain", "ragged"]))}


def two_acceptors(draw: Draw) -> dict[str, Any]:
    """Draw two acceptors that are often alike, since two independent ones seldom share a path."""
    # At least two: k2 1.23 fails a check of its own on a vector with one arc in all.
    a = [fsa(draw) for _ in range(draw.integer(2, 4))]
    b = [fsa(draw) if draw.one_in(3) else dataclasses.replace(one, scores=one.scores[::-1].copy()) for one in a]
    return {"a": Lattice(a), "b": Lattice(b)}
