"""Problems with an independent answer for any input. Several stages may solve the same one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping

import numpy as np

from harness.inputs import batches, lattices, signals
from harness.inputs.draw import Generator
from harness.oracles import features, losses
from harness.oracles import lattices as lattice_answers

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    name: str
    referee: Callable[..., dict[str, Any]]
    generate: Generator
    floors: Mapping[str, float] = field(default_factory=dict)
    """The natural scale of outputs that an input can make all but zero."""
    growth: Callable[[Values, Values], Mapping[str, float]] = lambda inputs, answer: {}
    """From the inputs and the referee's answer, how far each output's rounding error grows."""


def _recursion_growth(inputs: Values, answer: Values) -> dict[str, float]:
    """Each step of the recursion rounds a log-probability as large as the loss.

    Those errors add up like a random walk, and the gradient takes the exponential of their sum.
    """
    walk = float(np.sqrt((inputs["lengths"] + inputs["target_lengths"]).max()))
    return {"loss": walk, "grad": walk * (1 + float(np.nan_to_num(answer["loss"]).max()))}


def _path_growth(inputs: Values, answer: Values) -> dict[str, float]:
    """A float32 total is rounded once per state along a path."""
    walk = float(np.sqrt(max([1, *(fsa.num_states for fsa in inputs["lattice"].fsas)])))
    return {"best_float": walk, "total_float": walk}


def _ignoring_threads(referee: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    """A launch shape changes no answer."""
    return lambda threads=None, **inputs: referee(**inputs)


_SCORES = dict.fromkeys(["best_double", "best_float", "total_double", "total_float", "best_path"], 1.0)
_PROBABILITY = {"loss": 1.0, "grad": 1.0}

CTC = Problem("ctc", losses.ctc, batches.ctc_batch, _PROBABILITY, _recursion_growth)
RNNT = Problem("rnnt", losses.rnnt, batches.rnnt_batch, _PROBABILITY, _recursion_growth)
FEATURES = Problem("features", features.log_mel, signals.waveforms, {"features": 1.0})
SPEC_AUGMENT = Problem("specaugment", _ignoring_threads(features.spec_augment), signals.masked_features)
CONNECT = Problem("connect", lattice_answers.connect, lattices.one_lattice)
TOP_SORT = Problem("top-sort", lattice_answers.top_sort, lattices.one_lattice)
ARC_SORT = Problem("arc-sort", lattice_answers.arc_sort, lattices.one_lattice)
SCORES = Problem("scores", lattice_answers.scores, lattices.one_lattice, _SCORES, _path_growth)
