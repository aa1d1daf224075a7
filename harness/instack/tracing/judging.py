"""Holding one call's outputs against a second opinion."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from harness.capture import Snapshot
from harness.common.compare.budget import Budget
from harness.common.compare.lattices import compare_lattices
from harness.common.compare.tensors import compare_arrays
from harness.common.formats.lattice import Lattice
from harness.instack.tracing import reference, ties
from harness.instack.tracing.arrays import as_data, aspect_of
from harness.instack.tracing.operation import Operation, Undecided
from harness.instack.tracing.outcome import has_nan, leaves
from harness.instack.tracing.tolerances import OpTolerance

_NUDGES = 4
_FSA_SCORES = Budget(mean=1e-5, worst=1e-4, floor=1.0)
_SHARE_OF_BEAM = 0.75


@dataclass(frozen=True)
class Fault:
    output: int
    text: str
    expected: np.ndarray
    budget: Budget | None
    aspect: str | None = None


def find_fault(op: Operation, before: Snapshot, got: list[Any], opinion: reference.Opinion) -> Fault | None:
    """Raises :class:`Undecided` where a difference may be no fault."""
    allowance = OpTolerance(op, before, got, both_round=opinion.rounded)
    wanted = op.named(before.data).get("output_mask") or [True] * len(got)
    got, want = (ties.by_value(op, before, side)[: op.outputs] for side in (got, opinion.outputs))
    undecided = None
    for index, (ours, theirs, is_wanted) in enumerate(zip(got, want, wanted)):
        if not is_wanted or ours is None or theirs is None:
            continue
        try:
            ours_as_data = as_data(ours)
            if isinstance(ours_as_data, Lattice):
                fault = _judge_fsas(op, before, index, ours_as_data, as_data(theirs))
            else:
                fault = _Numbers(op, before, allowance, want, index, ours).judge()
        except Undecided as reason:
            fault, undecided = None, reason
        if fault:
            ties.rule_out(op, before)
            return fault
    if undecided:
        raise undecided
    return None


class _Numbers:
    def __init__(
        self, op: Operation, before: Snapshot, allowance: OpTolerance, wants: list[Any], index: int, got: Any
    ) -> None:
        self._op, self._before, self._allowance, self._wants, self._index = op, before, allowance, wants, index
        self._largest = torch.finfo(got.dtype).max if torch.is_tensor(got) and got.is_floating_point() else np.inf
        self._got = np.asarray(as_data(got))
        self._want = self._like_got(wants[index])

    def _like_got(self, value: Any) -> np.ndarray:
        """What overflows the result's own type is rightly infinite."""
        array = np.asarray(as_data(value))
        if array.dtype.kind != "f":
            return array
        # Whatever rounds up to the largest number, or past it, may land on either.
        if array.shape == self._got.shape and array.size and not np.abs(array).max() < self._largest:
            edge = (np.abs(array) >= self._largest) & (np.abs(self._got) >= self._largest)
            return np.where(edge & (np.sign(array) == np.sign(self._got)), self._got, array)
        return array

    def judge(self) -> Fault | None:
        got, want = self._got, self._want
        if got.dtype.kind == want.dtype.kind and np.array_equal(got, want.astype(got.dtype)):
            return None
        budget = self._allowance.tight() if want.dtype.kind == "f" else None
        if not compare_arrays(got, want, budget).fault:
            return None
        if budget:
            budget = self._grown(budget)
        fault = compare_arrays(got, want, budget).fault
        if fault and not self._agrees_with_rounded_scalars(budget):
            if any(map(has_nan, leaves(self._before.data))):
                raise Undecided("its inputs already hold NaN")
            return Fault(self._index, fault, want, budget)
        if budget and not compare_arrays(np.where(np.isfinite(want), 0, want), want, budget).fault:
            raise Undecided("rounding alone could give any result")
        return None

    def _grown(self, tight: Budget) -> Budget:
        spreads = [(0.0, 0.0)]
        with contextlib.suppress(RuntimeError, TypeError, AssertionError):  # it has no float64 kernel
            exact = np.asarray(as_data(reference.run_on_cpu(self._op, self._before)[self._index]))
            for seed in range(_NUDGES if self._op.widens else 0):
                moved = reference.nudged(self._op, self._before, self._allowance.ulp, seed)[self._index]
                found = compare_arrays(np.asarray(as_data(moved)), exact, Budget(1, 1, tight.floor))
                spreads.append((found.mean, found.worst))
        return self._allowance.grown(self._want, self._size(), *np.max(spreads, 0).tolist())

    def _size(self) -> float:
        """Of the log-probabilities that a recursion's gradient is the exponential of."""
        named = self._op.named(self._before.data)
        total = named.get("neg_log_likelihood", self._wants[0] if self._index else None)
        if not self._op.recursive or total is None or (self._op.answer and named.get("use_double_scores")):
            return 0.0
        sizes = np.abs(np.asarray(as_data(total)))
        return float(sizes[np.isfinite(sizes)].max(initial=0))

    def _agrees_with_rounded_scalars(self, budget: Budget | None) -> bool:
        if not self._op.widens or self._op.answer or self._allowance.dtype == torch.float64:
            return False
        if not any(torch.is_tensor(leaf) and leaf.is_floating_point() for leaf in leaves(self._before.data)):
            return False
        with contextlib.suppress(RuntimeError, TypeError, AssertionError):
            rounded = reference.with_rounded_scalars(self._op, self._before, self._allowance.dtype)[self._index]
            exact = reference.run_on_cpu(self._op, self._before)[self._index]
            if not np.array_equal(as_data(rounded), as_data(exact)):
                return not compare_arrays(self._got, self._like_got(rounded), budget).fault
        return False


def _judge_fsas(op: Operation, before: Snapshot, index: int, got: Lattice, want: Lattice) -> Fault | None:
    for aspect in op.aspects:
        if aspect == "paths":
            text = compare_lattices(got, want, dataclasses.replace(_FSA_SCORES, beam=_beam(op, before))).fault
            if text and ("with a cycle" in text or "NaN or +inf" in text):
                raise Undecided("its arcs differ, and with a cycle or a NaN that proves nothing")
        else:
            expected = aspect_of(want, aspect)
            text = compare_arrays(aspect_of(got, aspect), expected, _FSA_SCORES).fault
            text = text and f"in {aspect}, by FSA: {text}"
        if text:
            expected = aspect_of(want, aspect)
            return Fault(index, text, expected, _FSA_SCORES if expected.dtype.kind == "f" else None, aspect)
    return None


def _beam(op: Operation, before: Snapshot) -> float | None:
    if not op.beam:
        return None
    bound = inspect.signature(op.function).bind(*before.data["args"], **before.data["kwargs"])
    bound.apply_defaults()
    return _SHARE_OF_BEAM * float(bound.arguments[op.beam])
